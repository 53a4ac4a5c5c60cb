import pytest

from autochip_lsp.cli.main import main
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import load
from autochip_lsp.settings.trusted_folders import is_trusted, set_trust, trust_file


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "user" / "config.toml"))
    (tmp_path / "chip" / "rtl").mkdir(parents=True)
    (tmp_path / "chip" / "autochip.toml").write_text('command = "make test"\n')
    return tmp_path / "chip"


def test_a_projects_command_counts_only_while_its_folder_is_trusted(project):
    before = load(project / "rtl")
    assert before.command is None
    assert "autochip trust" in before.notices[0]
    assert main(["trust", str(project)]) == 0
    assert load(project / "rtl").command == "make test"
    assert sorted(path.name for path in project.iterdir()) == ["autochip.toml", "rtl"]
    assert main(["trust", "--revoke", str(project)]) == 0
    assert load(project / "rtl", editor_workspace={"command": "true"}).command is None


def test_trust_covers_what_is_inside_and_no_link_that_leads_out(project):
    other = project.with_name("chip2")
    other.mkdir()
    (project / "link").symlink_to(other)
    set_trust(project, True)
    assert [is_trusted(path) for path in (project / "rtl", other, project / "link")] == [True, False, False]
    with pytest.raises(SetupError, match="as a part of"):
        set_trust(project / "rtl", False)


def test_a_damaged_list_trusts_nothing_and_names_the_cure(project):
    set_trust(project, True)
    trust_file().write_text("{")
    with pytest.raises(SetupError, match="Delete it"):
        is_trusted(project)
