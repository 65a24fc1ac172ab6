from .._report import Error


class ExportError(Error):
    """The model cannot be exported faithfully. No model has been written."""


class VerificationError(ExportError):
    """The exported model and PyTorch disagree."""
