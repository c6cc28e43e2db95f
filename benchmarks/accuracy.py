"""The scores of `hybrid` when it is trained in each corpus, on ten folds or the corpus's own split.

topolocate fetch wotr lgl trnews geovirus
python benchmarks/accuracy.py WORKSPACE wotr lgl trnews geovirus
"""

import argparse
import sys
from pathlib import Path

import topolocate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path)
    parser.add_argument("corpora", nargs="+")
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        summary = topolocate.run(
            arguments.workspace,
            corpora=corpus,
            experiments=["hybrid"],
            folds=1 if corpus == "wotr" else 10,
            until="evaluate",
            prefect=False,
        )
        if not summary.ok:
            sys.exit("\n".join(summary.failures))
        (m,) = summary.results
        low, high = m["intervals"]["accuracy_161"]
        print(
            f"{corpus:10}n {m['n']:5}  the place {m['accuracy_place']:.1f}  "
            f"161 km {m['accuracy_161']:.1f} ({low:.1f}-{high:.1f})  "
            f"unseen {m['unseen']['accuracy_161']:.1f}  mean {m['mean_km']:.0f}  "
            f"median {m['median_km']:.1f}  calibration {m['calibration_error']:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
