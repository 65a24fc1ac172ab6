"""Follows docs/tutorial.md."""

import manual

PAGE = "docs/tutorial.md"


def follow_to_the_engine(folder, **environment):
    """Gives what its commands print."""
    (folder / "segmenter.py").write_text(manual.block(PAGE, "class Segmenter"))
    (folder / "export.py").write_text(manual.block(PAGE, "tofile"))
    script = manual.block(PAGE, "python export.py") + manual.block(PAGE, "trtmend build")
    done = manual.run(script, folder, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "no known blockers" in done.stdout and "Verified" in done.stdout
    assert "built segmenter.engine" in done.stdout and (folder / "segmenter.engine").stat().st_size
    return done.stdout
