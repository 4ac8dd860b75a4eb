import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from salsify import ArgumentError, compare_engines, linear_reg, logistic_reg, vfold_cv, workflow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"<b>": rng.normal(size=80), "g": rng.choice(["$a", "$x$", "a|b", "日本"], 80)})
    data["y"] = rng.choice([r"$\oops$", r"$\zeta</td>$"], 80)
    engines = {name: name for name in ("torch", "sklearn")}
    engines["<i>sgd</i>"] = logistic_reg().set_engine("torch", optimizer="sgd", epochs=5)
    return compare_engines(workflow("y ~ .", logistic_reg()), vfold_cv(data, v=2, seed=1), engines, seed=7)


@pytest.fixture(scope="module")
def path(awkward, tmp_path_factory):
    return awkward.to_html(tmp_path_factory.mktemp("report") / "report.html")


@pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium here")
def test_the_page_in_a_browser(path):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.inner_text("h2").startswith("torch and sklearn agree")
        assert "<i>sgd</i> differs from torch because it has not converged" in page.inner_text("#verdict")
        assert page.locator("#coefficients td.words").all_inner_texts() == [
            "(Intercept)",
            "`<b>`",
            "g$x$",
            "ga|b",
            "g日本",
        ]
        assert page.locator("b, i, script").count() == 0
        assert "LogisticRegression" in page.inner_text("#calls")
        assert re.search(r"y ~ \..*80 rows.*Seed\s+7.*scikit-learn \d", page.inner_text("#run"), re.DOTALL)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_names_stay_text_in_the_plots(path):
    images = re.findall(r"base64,([^\"]+)", path.read_text(encoding="utf-8"))
    words = {text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext()}
    assert {"`<b>`", "g$x$", "ga|b", "g日本", "<i>sgd</i>", r"event: $\oops$"} <= words


def test_names_stay_text_in_markdown(awkward):
    text = awkward.to_markdown()
    assert all(cell in text for cell in (r"| \`&lt;b&gt;\` |", r"| g\$x\$ |", r"| ga\|b |"))
    assert "<" not in re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def test_a_page_of_many_rows_and_terms_is_small(tmp_path):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"g": rng.integers(500, size=50_000).astype(str), "y": rng.normal(size=50_000)})
    comparison = compare_engines(workflow("y ~ g", linear_reg()), data, {"a": "torch", "b": "torch"})
    assert comparison.to_html(tmp_path / "large.html").stat().st_size < 1_000_000
    assert len(comparison.autoplot("predictions").data) == 2 * 2_000
    assert len(str(comparison).splitlines()) < 70


def test_what_cannot_be_drawn_or_written_is_refused(mtcars, tmp_path):
    comparison = compare_engines(workflow("mpg ~ wt", linear_reg()), mtcars, ["torch"])
    with pytest.raises(ArgumentError, match="'timings', not 'history'"):
        comparison.autoplot("history")
    with pytest.raises(ArgumentError, match="folder"):
        comparison.to_html(tmp_path / "absent" / "report.html")
