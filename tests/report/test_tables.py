"""Names that look like markup stay text in every format of a table."""

from graphclust.report.latex import as_latex
from graphclust.report.tables import Field, ResultTable, as_markdown

NAME_FULL_OF_MARKUP = "a|b <i>*x*</i> 5% \\input{y}\nz"
TABLE = ResultTable(
    caption="caption",
    header=["method", "nmi"],
    sections={"my_data": [[Field(NAME_FULL_OF_MARKUP), Field("1 ± 0", best=True)]]},
    notes=[],
)


def test_names_stay_text_in_markdown():
    assert as_markdown(TABLE).splitlines()[2:] == [
        "| my_data | nmi |",
        "| --- | --- |",
        r"| a\|b &lt;i>\*x\*&lt;/i> 5% \\input{y} z | **1 ± 0** |",
    ]


def test_names_stay_text_in_latex():
    text = as_latex(TABLE)
    assert r"my\_data & nmi \\" in text
    assert r"5\% \textbackslash{}input\{y\} z & \textbf{1 $\pm$ 0} \\" in text
