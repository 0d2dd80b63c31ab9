import pytest
from speech.simulated_speech import WORDS, write_corpus


@pytest.fixture(scope="session")
def spoken(tmp_path_factory):
    """Simulated speech: `train.csv`, `test.csv` by other speakers, and `lexicon.txt`."""
    folder = tmp_path_factory.mktemp("spoken")
    write_corpus(folder, "train", [0.94, 0.98, 1.02, 1.06], 16, seed=1)
    write_corpus(folder, "test", [0.96, 1.04], 6, seed=2)
    (folder / "lexicon.txt").write_text("".join(f"{word} {way}\n" for word in WORDS for way in WORDS[word]))
    return folder


@pytest.fixture(scope="session")
def train_with(cli, spoken):
    def train(output, *options, corpus=spoken / "train.csv", status=0):
        return cli(
            "speech",
            "train",
            corpus,
            "--lexicon",
            spoken / "lexicon.txt",
            "-o",
            output,
            *options,
            status=status,
        )

    return train


@pytest.fixture(scope="session")
def plain_model(train_with, spoken):
    train_with(spoken / "plain.model", "--jobs", 1)
    return spoken / "plain.model"
