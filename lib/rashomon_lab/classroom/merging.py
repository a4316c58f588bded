"""Sort a folder of hand-ins into those that count and those that are left out, with the reason."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rashomon_lab.classroom import hand_ins
from rashomon_lab.classroom.hand_ins import ClassSettings, HandIn, Unusable, printable


@dataclass(frozen=True)
class Merged:
    """Hand-ins by file name, in the order of their seeds, and why each other file is left out."""

    settings: ClassSettings
    counted: dict[str, HandIn]
    left_out: dict[str, str]

    @property
    def platforms(self) -> str:
        """Such as `Darwin arm64 (12), Windows AMD64 (9)`."""
        counts = Counter(hand_in.platform for hand_in in self.counted.values())
        return ", ".join(f"{platform} ({count})" for platform, count in counts.most_common())

    def account(self) -> str:
        """What was merged and what was not, for the terminal."""
        files = len(self.counted) + len(self.left_out)
        summary = f"Merged {len(self.counted)} of {files} files. Platforms: {self.platforms}."
        return "\n".join([printable(summary), *_reasons(self.left_out)])


def merge(folder: Path, like: Path | None = None, skip: Path | None = None) -> Merged:
    """Read every file below `folder`, except hidden ones and those below `skip`.

    The class's settings are those of the hand-in `like`, or else those that most seeds used. Each
    seed counts once, since two runs of it repeat the same draws.
    """
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Name the folder that holds the hand-ins.")
    readable, left_out = {}, {}
    for name, path in files_below(folder, skip).items():
        try:
            readable[name] = hand_ins.read(path)
        except Unusable as reason:
            left_out[name] = str(reason)
    counted: dict[int, str] = {}
    if readable:
        settings = _settings_of(like) if like else _commonest(list(readable.values()))
    for name, hand_in in readable.items():
        if hand_in.settings != settings:
            left_out[name] = (
                f"Other settings{_of(hand_in)}: {hand_in.settings.differences(settings)}."
            )
        elif (first := counted.setdefault(hand_in.seed, name)) == name:
            continue
        elif hand_in == readable[first]:
            left_out[name] = f"A copy of {first}."
        else:
            left_out[name] = (
                f"Duplicate seed{_of(hand_in)}: {first} has seed {hand_in.seed} too, "
                "and is the one that counts."
            )
    left_out = dict(sorted(left_out.items()))
    if not counted:
        raise ValueError("\n".join([f"{folder} holds no usable hand-in.", *_reasons(left_out)]))
    return Merged(settings, {name: readable[name] for _, name in sorted(counted.items())}, left_out)


def files_below(folder: Path, skip: Path | None = None) -> dict[str, Path]:
    """All but the hidden files, by their name below the folder, in one order on every platform."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    inner = skip is not None and folder.resolve() in skip.resolve().parents
    return {
        name: path
        for name, path in sorted(found.items())
        if (path.is_file() or not path.exists())  # a dangling link is a missing hand-in
        and "/." not in f"/{name}"
        and not (inner and skip and skip.resolve() in path.resolve().parents)
    }


def _settings_of(path: Path) -> ClassSettings:
    try:
        return hand_ins.read(path).settings
    except Unusable as reason:
        raise ValueError(f"Could not take the settings from {path}. {reason}") from reason


def _commonest(handed_in: list[HandIn]) -> ClassSettings:
    """A seed has one vote however often it was handed in. A tie goes to all rows, then to newer."""
    votes = Counter(
        settings for settings, _ in dict.fromkeys((h.settings, h.seed) for h in handed_in)
    )
    return max(votes, key=lambda s: (votes[s], s.rows == 0, s.results_version))


def _of(hand_in: HandIn) -> str:
    return f" from {hand_in.name}" if hand_in.name else ""


def _reasons(left_out: dict[str, str]) -> list[str]:
    return [printable(f"Left out {name}. {reason}") for name, reason in left_out.items()]
