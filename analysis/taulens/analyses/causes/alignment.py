"""Pair observed with gold writes one to one, and name what is left or differs."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from taulens.analyses.causes.records import Call, Cause, Finding
from taulens.grading.write_rules import WriteRules

type _Difference = tuple[str, Any, Any]
"""An argument's path, its expected value and its actual value."""

_NEW_RECORD = "new"


def align_writes(calls: Sequence[Call], gold: Sequence[Call], rules: WriteRules) -> list[Finding]:
    """Return the differences between the successful writes of `calls` and those of `gold`."""
    return _Alignment(calls, rules).compare_writes(gold)


def align_calls(calls: Sequence[Call], gold: Sequence[Call], rules: WriteRules) -> list[Finding]:
    """Explain each of the `gold` calls, which a check requires and none of `calls` matched."""
    return _Alignment(calls, rules).compare_required_calls(gold)


def pair_equal_calls(
    expected: Sequence[Call], observed: Sequence[Call], rules: WriteRules
) -> list[tuple[Call, Call]]:
    """Pair the calls of two conversations that are equal under `rules`."""
    return _Alignment(observed, rules).pair_equal_calls(expected)


class _Alignment:
    def __init__(self, calls: Sequence[Call], rules: WriteRules) -> None:
        self.calls, self.rules = calls, rules
        self.observed: list[Call] = []
        self.expected: list[Call] = []
        self.is_action_check = False

    def compare_writes(self, gold: Sequence[Call]) -> list[Finding]:
        # A dispatcher logs a read only if the task requires it.
        self.expected = self._select_effective([g for g in gold if g.writes or g.is_dispatched])
        tools = {call.tool for call in self.expected}
        self.observed = self._select_effective(
            [c for c in self.calls if c.succeeded and (c.writes or c.tool in tools)]
        )
        equal = self._pop_pairs(self._is_equal)
        self.expected = [gold for gold in self.expected if not self._is_restated_record(gold)]
        self.observed = [call for call in self.observed if self._has_effect(call)]
        findings = list(self._pair_differences())
        refused = [call for call in self.calls if not call.succeeded]
        # The environment may refuse such a gold write too.
        missing = [g for g in self.expected if not any(self._is_equal(g, c) for c in refused)]
        findings += map(self._describe_missing, missing)
        findings += [
            self._describe(Cause.EXTRA_WRITE, call, call, actual=call.arguments)
            for call in self.observed
        ]
        return findings or [f for pair in equal for f in self._compare_last_items(*pair)]

    def pair_equal_calls(self, expected: Sequence[Call]) -> list[tuple[Call, Call]]:
        self.expected, self.observed = list(expected), list(self.calls)
        return self._pop_pairs(self._is_equal)

    def compare_required_calls(self, gold: Sequence[Call]) -> list[Finding]:
        self.expected, self.observed, self.is_action_check = list(gold), list(self.calls), True
        pairs = self._pop_pairs(lambda g, c: g.tool == c.tool and not self._is_equal(g, c))
        return [
            *(f for g, c in pairs for f in self._describe_arguments(g, c)),
            *map(self._describe_missing, self.expected),
        ]

    def _select_effective(self, writes: Sequence[Call]) -> list[Call]:
        """Remove the writes that a later one overwrites or cancels."""
        effective: list[Call] = []
        for call in writes:
            earlier = None
            if call.tool in (*self.rules.overwriting_tools, *self.rules.toggle_tools):
                earlier = next((c for c in effective if self._is_same_target(c, call)), None)
            if earlier:
                effective.remove(earlier)
            if not (earlier and call.tool in self.rules.toggle_tools):
                effective.append(call)
        return effective

    def _has_effect(self, call: Call) -> bool:
        is_harmless = call.repeats_result or call.tool in self.rules.harmless_extra_tools
        is_expected = any(gold.tool == call.tool for gold in self.expected)
        return bool(call.writes or is_expected) and not is_harmless

    def _is_restated_record(self, gold: Call) -> bool:
        """Return whether `gold` overwrites a record with the values that it had when first read."""
        if gold.tool not in self.rules.overwriting_tools:
            return False
        key, record = self._get_key(gold), self._get_record(gold)
        first = next((c for c in self.calls if c.succeeded and self._get_record(c) == record), None)
        fields = (json.dumps({k: v})[1:-1] for k, v in gold.arguments.items() if k != key)
        return bool(first and not first.writes and all(field in first.result for field in fields))

    def _pair_differences(self) -> Iterator[Finding]:
        for gold, call in self._pop_pairs(self._is_same_target):
            yield from self._describe_arguments(gold, call)
        for gold, call in self._pop_pairs(self._is_same_record):
            yield self._describe(Cause.WRONG_TOOL, gold, call, None, gold.tool, call.tool)
        for gold, call in self._pop_pairs(lambda gold, call: gold.tool == call.tool):
            records = map(self._get_record, (gold, call))
            yield self._describe(Cause.WRONG_RECORD, gold, call, self._get_key(gold), *records)

    def _pop_pairs(self, matches: Callable[[Call, Call], bool]) -> list[tuple[Call, Call]]:
        """Remove and return the matching pairs, those with the fewest differences first."""
        candidates = [(g, c) for g in self.expected for c in self.observed if matches(g, c)]
        if len(candidates) > 1:
            candidates.sort(key=lambda pair: len(self._list_differences(*pair)))
        pairs = []
        for gold, call in candidates:
            if gold in self.expected and call in self.observed:
                self.expected.remove(gold)
                self.observed.remove(call)
                pairs.append((gold, call))
        return pairs

    def _get_key(self, call: Call) -> str | None:
        keys = self.rules.record_keys or sorted(k for k in call.arguments if k.endswith("_id"))
        return next((key for key in keys if key in call.arguments), None)

    def _get_record(self, call: Call) -> str | None:
        if call.tool in self.rules.creating_tools:
            return _NEW_RECORD
        key = self._get_key(call)
        return key and str(call.arguments[key])

    def _is_same_target(self, gold: Call, call: Call) -> bool:
        return gold.tool == call.tool and self._get_record(gold) == self._get_record(call)

    def _is_same_record(self, gold: Call, call: Call) -> bool:
        # Without declared keys, a shared id may be the customer's rather than the record's.
        record = self._get_record(gold)
        return bool(
            self.rules.record_keys and record and gold.writes
        ) and record == self._get_record(call)

    def _is_equal(self, gold: Call, call: Call) -> bool:
        return gold.tool == call.tool and not self._list_differences(gold, call)

    def _list_differences(self, gold: Call, call: Call) -> list[_Difference]:
        differences: list[_Difference] = []
        defaults = self.rules.default_arguments.get(gold.tool, {})
        ignored = self.rules.ignored_arguments.get(gold.tool, ())
        names = gold.arguments | call.arguments
        if self.is_action_check:  # It compares the arguments as they were written.
            defaults, ignored = (
                {},
                tuple(set(names) - set(names if gold.compare_args is None else gold.compare_args)),
            )
        for name in names:
            expected = gold.arguments.get(name, defaults.get(name))
            actual = call.arguments.get(name, defaults.get(name))
            if expected == actual or name in ignored:
                continue
            if name in self.rules.unordered_arguments:
                if _sort_items(expected) != _sort_items(actual):
                    differences.append((name, expected, actual))
            elif name != self.rules.charge_argument or self._is_charged(call):
                differences += _iter_differences(name, expected, actual)
        return differences

    def _is_charged(self, call: Call) -> bool:
        record = self._get_record(call)
        earlier = self.calls[: self.calls.index(call)]
        states = [c for c in earlier if c.succeeded and self._get_record(c) == record]
        return not (call.succeeded and states) or call.charge_count > states[-1].charge_count

    def _describe(
        self,
        cause: Cause,
        gold: Call,
        call: Call | None,
        argument: str | None = None,
        expected: Any = None,
        actual: Any = None,
    ) -> Finding:
        turn, record = call.turn if call else None, self._get_record(gold)
        return Finding(cause, gold.side, gold.tool, argument, expected, actual, turn, record)

    def _describe_arguments(self, gold: Call, call: Call) -> Iterator[Finding]:
        for difference in self._list_differences(gold, call):
            yield self._describe(Cause.WRONG_ARGUMENT, gold, call, *difference)

    def _describe_missing(self, gold: Call) -> Finding:
        refused = [c for c in self.calls if not c.succeeded and self._is_same_target(gold, c)]
        if refused:
            call = refused[-1]
            return self._describe(Cause.WRITE_ERROR, gold, call, None, gold.arguments, call.result)
        cause = Cause.MISSING_CALL if gold.writes is False else Cause.MISSING_WRITE
        return self._describe(cause, gold, None, expected=gold.arguments)

    def _compare_last_items(self, gold: Call, call: Call) -> Iterator[Finding]:
        names = self.rules.unordered_arguments if gold.tool in self.rules.last_item_tools else ()
        for name in names[-1:]:
            expected, actual = gold.arguments.get(name), call.arguments.get(name)
            if (
                isinstance(expected, list)
                and isinstance(actual, list)
                and expected[-1:] != actual[-1:]
            ):
                yield self._describe(Cause.ITEM_ORDER, gold, call, name, expected, actual)


def _sort_items(value: Any) -> Any:
    return sorted(map(str, value)) if isinstance(value, list) else value


def _iter_differences(path: str, expected: Any, actual: Any) -> Iterator[_Difference]:
    """Yield the innermost differences. Tools ignore the keys that a nested object has in excess."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from _iter_differences(f"{path}.{key}", value, actual.get(key))
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, values in enumerate(zip(expected, actual, strict=True)):
            yield from _iter_differences(f"{path}[{index}]", *values)
    elif expected != actual:
        yield path, expected, actual
