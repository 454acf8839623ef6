"""Put each study's report between its marks in results.md."""

import re
from pathlib import Path

STUDIES = Path(__file__).parent
PAGE = STUDIES.with_name("results.md")


def collected(page: str) -> str:
    def report(marks: re.Match[str]) -> str:
        command, _legend, rest = (
            (STUDIES / marks[2] / "report.md").read_text("utf-8").split("\n\n", 2)
        )
        text = f"{command}\n\n{rest}"
        return f"{marks[1]}\n\n{text.replace('](', f'](studies/{marks[2]}/')}\n{marks[3]}"

    return re.sub(r"(?s)(<!-- study (\S+) -->).*?(<!-- end -->)", report, page)


if __name__ == "__main__":
    PAGE.write_text(collected(PAGE.read_text("utf-8")), "utf-8")
