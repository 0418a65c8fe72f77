"""What all commands' options have in common."""

import pytest
import typer
from helpers import EXAMPLES

from entscore.cli import app
from entscore.judge.spec import DEFAULT_JUDGE
from entscore.metrics import choose_metrics


def options_of(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        single = [p for p in inner.params if p.param_type_name == "option" and not p.multiple]
        if single:
            yield pytest.param([*path, name], single[0], id=" ".join([*path, name]))
        yield from options_of(inner, (*path, name))


@pytest.mark.parametrize(("words", "option"), list(options_of(typer.main.get_command(app))))
def test_every_command_refuses_an_option_given_twice(words, option, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flag = option.opts[0]
    twice = [flag, flag] if option.is_flag else [flag, "1", f"{flag}=2"]
    assert cli(*words, *twice).is_refusal(flag, "given 2 times")


def test_a_switch_and_its_opposite_are_one_option(cli):
    assert cli("eval", EXAMPLES, "--cache", "--no-cache").is_refusal("--cache or --no-cache")


def test_an_option_that_takes_several_values_may_be_repeated(cli):
    columns = ["--column", "prediction=prediction", "--column", "references=references"]
    assert cli("eval", EXAMPLES, "--metrics", "bleu", *columns).code == 0


def test_help_names_the_defaults_that_a_run_uses(cli):
    shown = " ".join(cli("eval", "--help").out.split())
    assert ", ".join(metric.name for metric in choose_metrics(None)) in shown
    assert f"Default: {DEFAULT_JUDGE}." in shown
