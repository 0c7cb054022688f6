"""The door to the explorer, which is light to import."""

from typing import TYPE_CHECKING, Any

from sldal.study.exploration import begin

if TYPE_CHECKING:
    from sldal.display.explorer import Explorer


def explore(
    corpus: Any = "reuters",
    *,
    plot_topic: Any = None,
    plot_size: Any = None,
    extra_rules: Any = None,
    target_recall: float = 0.95,
    **parameters: Any,
) -> "Explorer":
    """A widget for topic, policy, labelled size, random share and method. It writes no file.

    Takes `run_experiment`'s parameters: your own `policies` and `methods` join the built-in ones.
    It opens at `plot_topic` and `plot_size`, and says if each of `extra_rules` would stop there.
    """
    from sldal.display.explorer import Explorer  # matplotlib and ipywidgets are slow to import

    return Explorer(*begin(corpus, plot_topic, plot_size, extra_rules, target_recall, parameters))
