"""The kinds of outcome. Each says how it is read, predicted, scored and averaged."""
