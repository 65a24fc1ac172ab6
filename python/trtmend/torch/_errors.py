from .._report import Error


class ExportError(Error):
    """The model cannot be exported faithfully. No model has been written."""


class ExporterError(ExportError):
    """One exporter cannot do it, and the other may."""


class VerificationError(ExporterError):
    """The exported model and PyTorch disagree."""


class CannotVerifyError(Exception):
    """Says why the file and PyTorch cannot be compared."""
