"""Builds the reference pages: a MkDocs hook that lists the public names, and a Griffe extension that describes them.

Steps, metrics and parameters get their signatures at run time, so both read the imported package and not its source.
"""

import inspect
import re
import sys

import griffe
from mkdocs.structure.files import File

import salsify
from salsify.core.verbs import Pipeable

PLACEHOLDER = "<!-- a link to each page -->"

# A name goes under the title that lists the longest start of its module.
SECTIONS = {
    "Regression models": ("models", "formula"),
    "Trees and other models": ("models.learners",),
    "Fitting, predicting and testing": ("models.spec",),
    "Networks": ("nn.architecture", "nn.bayes", "models.networks"),
    "Survival": ("survival", "models.survival"),
    "Marginal means and model tables": ("effects", "inference", "reports.model_tables"),
    "Recipes and selectors": ("recipes", "data.selectors"),
    "Workflows": ("workflows", "data.weights"),
    "Metrics": ("scoring", "quantile.metrics"),
    "Resampling": ("resampling", "core.random", "tuning.intervals"),
    "Tuning and comparing": ("tuning", "reports"),
    "Parameters and grids": ("hyperparameters",),
    "After the model": ("adjustments", "postprocessing"),
    "Saving and scikit-learn": ("storage", "interop"),
    "Engines and extending": ("",),
    "Errors and warnings": ("core.errors", "storage.errors"),
}
PAGES = {title: "-".join(re.findall(r"\w+", title.lower())) + ".md" for title in SECTIONS}


def is_verb(member):
    return inspect.isfunction(member) and hasattr(member, "__wrapped__") and not member.__name__.startswith("_")


def public_objects():
    """The exports, and the other classes whose verbs users call, such as what `last_fit` returns."""
    public = {name: getattr(salsify, name) for name in salsify.__all__}
    bases = {base for value in public.values() if inspect.isclass(value) for base in value.__mro__}
    for module in [module for name, module in sys.modules.items() if name.startswith("salsify.")]:
        for cls in filter(inspect.isclass, vars(module).values()):
            if issubclass(cls, Pipeable) and cls not in bases and any(map(is_verb, vars(cls).values())):
                public[cls.__name__] = cls
    return public


def on_config(config):
    pages = next(entry["Reference"] for entry in config.nav if isinstance(entry, dict) and "Reference" in entry)
    pages[1:] = [{title: f"reference/{page}"} for title, page in PAGES.items()]


def on_files(files, config):
    sections = {title: [f"# {title}"] for title in SECTIONS}
    for name, value in sorted(public_objects().items(), key=lambda item: item[0].lower()):
        module = (value.__module__ if name != "Selection" else "data.selectors").removeprefix("salsify.")
        _, title = max((start, title) for title in SECTIONS for start in SECTIONS[title] if module.startswith(start))
        sections[title].append(f"::: salsify.{name}")
    for title, entries in sections.items():
        files.append(File.generated(config, f"reference/{PAGES[title]}", content="\n\n".join(entries)))


def on_page_markdown(markdown, **_):
    return markdown.replace(PLACEHOLDER, "\n".join(f"- [{title}]({page})" for title, page in PAGES.items()))


class AsImported(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for name, value in public_objects().items():
            pkg.members[name] = described(name, value, pkg)


def described(name, value, parent):
    if inspect.isclass(value):
        node = griffe.Class(name, parent=parent)
        for method, member in members_of(value).items():
            node.members[method] = described(method, member, node)
        if "Args:" in (value.__doc__ or ""):
            node.members["__init__"] = described("__init__", value.__init__, node)
            node.members["__init__"].docstring = None
    elif callable(value) and not hasattr(value, "__args__"):
        node = griffe.Function(name, parameters=griffe.Parameters(*parameters_of(value)), parent=parent)
    else:
        node = griffe.Attribute(name, parent=parent)
    text = f"The type `{type_text(value)}`." if hasattr(value, "__args__") else (inspect.getdoc(value) or "")
    # A parameter's label may start with "#", which is not a heading.
    text = re.sub("^#", r"\\#", text)
    node.docstring = griffe.Docstring(text, parent=node, parser="google", parser_options={"warnings": False})
    return node


def members_of(cls):
    """Its verbs. A class that has none is for extending salsify, and shows whatever it documents."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("salsify.")]
    members = {name: member for base in ours for name, member in vars(base).items() if not name.startswith("_")}
    verbs = {name: member for name, member in members.items() if is_verb(member) or name == "pipe"}
    return verbs or {n: m for n, m in members.items() if (inspect.isfunction(m) or type(m) is property) and m.__doc__}


def parameters_of(function):
    parameters = list(inspect.signature(function).parameters.values())
    if hasattr(function, "kernel"):
        # A metric's `**options` are its kernel's own.
        parameters[-1:] = [inspect.signature(function.kernel).parameters[name] for name in function.option_names]
    for parameter in parameters:
        yield griffe.Parameter(
            parameter.name,
            annotation=None if parameter.annotation is parameter.empty else type_text(parameter.annotation),
            kind=griffe.ParameterKind(parameter.kind.description),
            default=None if parameter.default is parameter.empty else repr(parameter.default),
        )


def type_text(annotation):
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return re.sub(r"\b(\w+\.)+(?=\w)", "", text)
