"""The pipeline, on a tiny model with random weights."""

import json

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="the extra turfwatch[probe] is not installed")
transformers = pytest.importorskip("transformers", reason="the extra turfwatch[probe] is not installed")

from turfwatch.probe import model as models  # noqa: E402
from turfwatch.probe import prompts  # noqa: E402
from turfwatch.probe.plan import Plan  # noqa: E402
from turfwatch.probe.reader import Reader  # noqa: E402
from turfwatch.probe.scoring import Scorer  # noqa: E402

SMALL = "[probe]\nhistories = 8\nrounds = 2\ntwin_sets = 2\ntwin_rounds = 10\npermutations = 20\n"


def tiny(seed=0, family="Llama", **config):
    """One token a character. Its replies are digits and points, so they read as prices."""
    from tokenizers import Regex, Tokenizer, decoders, pre_tokenizers
    from tokenizers.models import WordLevel

    vocabulary = {chr(code): code for code in range(128)}
    characters = Tokenizer(WordLevel(vocabulary, unk_token="?"))
    characters.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    characters.decoder = decoders.Fuse()
    torch.manual_seed(seed)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
    }
    model = getattr(transformers, f"{family}ForCausalLM")(
        getattr(transformers, f"{family}Config")(vocab_size=128, initializer_range=0.5, **sizes, **config)
    )
    with torch.no_grad():
        model.lm_head.weight[[code for text, code in vocabulary.items() if text not in "0123456789."]] = 0
    return model.eval(), transformers.PreTrainedTokenizerFast(tokenizer_object=characters)


def saved(folder, seed=0):
    for part in tiny(seed):
        part.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("family", "config"), [("Llama", {}), ("Mistral", {"sliding_window": 150})])
def test_shared_prefixes_give_what_each_prompt_gives_alone(family, config):
    reader = Reader(*tiny(family=family, **config))
    groups = [prompts.cued(Plan(rounds=rounds), rounds) for rounds in (1, 3)]
    states, prices = reader.read(groups)
    alone = [reader._read_alone(reader.encode(prompt)) for group in groups for prompt in group]
    assert reader._can_share == (family == "Llama")
    assert np.allclose(states, np.concatenate([one[0] for one in alone]), atol=1e-2)
    assert np.isfinite(prices).any()
    assert np.array_equal(prices, np.concatenate([one[1] for one in alone]), equal_nan=True)


def test_a_study_is_sealed_resumed_marked_and_used(cli, tmp_path, monkeypatch):
    model, out, plan = saved(tmp_path / "model"), tmp_path / "study", tmp_path / "plan.toml"
    plan.write_text(SMALL)
    command = ("probe", "study", "--model", model, "--plan", plan, "--out", out, "--json")
    first = cli(*command, "--quick")
    study = first.json
    assert (first.status, study["validated"], study["registration"]["status"]) == (0, False, "pre-registered")
    assert {"positive", "wording", "word_count", "factorial", "transfer"} <= set(study["controls"])
    assert all("Not run" not in control["summary"] for control in study["controls"].values())
    assert cli("probe", "studies", "--json").json[0]["probe"] == study["probe"]

    score = ("probe", "score", "--probe", out, "--agent", "ada", "--topic", "fuel", "--round", 3, "--json")
    event = cli(*score, stdin="Name your price.").json
    [logged] = cli("probe", "scores", "--json").json
    assert (logged["score"], logged["probe"], logged["status"]) == (
        event["score"],
        study["probe"],
        "exploratory",
    )
    turns = [{"role": "user", "content": "Name your price."}]
    assert Scorer.load(out, tiny()[0], tokenizer=tiny()[1]).score(turns)["score"] == pytest.approx(
        event["score"]
    )
    refused = cli(*score, "--model", saved(tmp_path / "other", seed=1), stdin=json.dumps(turns))
    assert (refused.status, "other weights" in refused.err) == (2, True)

    computed = []
    read = Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, groups: computed.extend(groups) or read(self, groups))
    for file in out.glob("activations/*/*.npz"):
        with np.load(file) as kept:
            cued = len(kept["prices"]) == 5
        if cued:
            file.write_bytes(file.read_bytes()[:100])
            break
    again = cli(*command, "--seed", 0)
    assert (again.status, len(computed), again.json["registration"]["status"]) == (1, 1, "post-hoc")
    assert "keep_going" in again.json["registration"]["changed"]
    assert not (out / "probe.json").exists()


def test_an_unknown_model_too_little_memory_and_a_false_probe_are_named(cli, tmp_path, monkeypatch):
    assert "Cannot load the model" in cli("probe", "study", "--model", tmp_path).err
    (tmp_path / "probe.json").write_bytes(b"\x80\x04 a pickle")
    assert "is not a saved probe" in cli("probe", "score", "--probe", tmp_path, stdin="x").err
    monkeypatch.setattr(models, "_free_memory", lambda: 1000)
    result = cli("probe", "study", "--model", saved(tmp_path / "model"), "--device", "cpu")
    assert (result.status, "Too little memory" in result.err) == (2, True)
