"""The tile: the inner loop that compares a few quantized queries with panels of rows."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tonari._numba import host, llvm
from tonari._numba.deferred import cgutils, types
from tonari._numba.llvm import I64, intrinsic
from tonari._numba.word_sums import RUN_WORDS, WORD_SUMS, BytePairProducts

_ARGUMENTS = ("queries", "members", "words", "biases", "span", "keys", "limits", "masks")


class _Tile:
    """Emits the instructions of a tile of `count` queries, whose totals stay in registers.

    Totals and keys are lists of vectors: for each member, one for each part of a panel.
    """

    def __init__(self, count: int, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self._arrays = dict(zip(_ARGUMENTS, zip(signature.args, args, strict=True), strict=False))
        self._lanes = host.UNIT.bits // self._arrays["words"][0].dtype.bitwidth
        self._height = self._lanes * host.UNIT.vectors
        self._depth, self._key_columns = self._shape("words", 1), self._shape("keys", 1)
        self._first, self._stop = cgutils.unpack_tuple(builder, self._arrays["span"][1])
        self._members = [builder.load(self._address("members", q)) for q in range(count)]
        self._sum = WORD_SUMS[self._arrays["queries"][0].dtype.name]

    def _address(self, name: str, at: Any, size: int = 1) -> Any:
        at = I64(at) if isinstance(at, int) else at
        return llvm.address(self._context, self._builder, *self._arrays[name], at, size)

    def _shape(self, name: str, axis: int) -> Any:
        kind, array = self._arrays[name]
        shape = self._context.make_array(kind)(self._context, self._builder, array).shape
        return self._builder.extract_value(shape, axis)

    def _vectors(self, name: str, at: Any) -> list[Any]:
        """The address of each vector in a panel's height of an array, from flat position `at`."""
        start, offsets = self._address(name, at, self._height), range(0, self._height, self._lanes)
        return [self._builder.gep(start, [I64(offset)]) for offset in offsets]

    def _load_line(self, name: str, line: Any) -> list[Any]:
        sources = self._vectors(name, self._builder.mul(line, I64(self._height)))
        return [llvm.load(self._builder, source, self._lanes) for source in sources]

    def _operands(self, panel: Any, word: Any) -> Iterator[tuple[Any, Any]]:
        """For each total, this word of its query and of its rows."""
        builder = self._builder
        rows = self._load_line("words", builder.add(builder.mul(panel, self._depth), word))
        for member in self._members:
            at = builder.add(builder.mul(member, self._depth), word)
            query = llvm.splat(builder, builder.load(self._address("queries", at)), self._lanes)
            yield from ((query, some) for some in rows)

    def _add_words(self, totals: Sequence[Any], panel: Any, start: Any, stop: Any) -> list[Any]:
        def add_word(word: Any, so_far: Sequence[Any]) -> list[Any]:
            each = zip(so_far, self._operands(panel, word), strict=True)
            return [self._sum.add(self._builder, total, *operands) for total, operands in each]

        return llvm.loop(self._builder, (start, stop, 1), totals, add_word)

    def _add_runs(self, pairs: BytePairProducts, totals: Sequence[Any], panel: Any) -> list[Any]:
        builder, step = self._builder, 1 + RUN_WORDS

        def add_run(first: Any, so_far: Sequence[Any]) -> list[Any]:
            runs = [pairs.start_run(builder, *each) for each in self._operands(panel, first)]
            stop = llvm.smaller(builder, builder.add(first, I64(step)), self._depth)
            runs = self._add_words(runs, panel, builder.add(first, I64(1)), stop)
            return [pairs.add_run(builder, *each) for each in zip(so_far, runs, strict=True)]

        return llvm.loop(builder, (I64(0), self._depth, step), totals, add_run)

    def _keys(self, panel: Any) -> list[list[Any]]:
        builder, word_sum, parts = self._builder, self._sum, host.UNIT.vectors
        biases = self._load_line("biases", panel) * len(self._members)
        totals = [word_sum.start(builder, some) for some in biases]
        if isinstance(word_sum, BytePairProducts):
            totals = self._add_runs(word_sum, totals, panel)
        else:
            totals = self._add_words(totals, panel, I64(0), self._depth)
        keys = [word_sum.finish(builder, *each) for each in zip(totals, biases, strict=True)]
        return [keys[first : first + parts] for first in range(0, len(keys), parts)]

    def _store(self, keys: list[list[Any]], column: Any) -> None:
        builder = self._builder
        for q, some in enumerate(keys):
            at = builder.add(builder.mul(I64(q), self._key_columns), column)
            for target, vector in zip(self._vectors("keys", at), some, strict=True):
                llvm.store(builder, target, vector)

    def _within_limit(self, member: Any, keys: Any) -> Any:
        builder = self._builder
        limit = llvm.splat(builder, builder.load(self._address("limits", member)), self._lanes)
        return llvm.compare(builder, "<=", keys, limit)

    def _has_passing(self, keys: list[list[Any]]) -> Any:
        builder = self._builder
        least = (functools.reduce(functools.partial(llvm.smaller, builder), some) for some in keys)
        tests = (self._within_limit(*each) for each in zip(self._members, least, strict=True))
        passing = llvm.bits(builder, functools.reduce(builder.or_, tests))
        return builder.icmp_unsigned("!=", passing, I64(0))

    def _store_masks(self, keys: list[list[Any]]) -> Any:
        """Returns a bit for each member whose mask is not empty."""
        builder, hits = self._builder, I64(0)
        for q, (member, some) in enumerate(zip(self._members, keys, strict=True)):
            mask = I64(0)
            for part, vector in enumerate(some):
                passing = llvm.bits(builder, self._within_limit(member, vector))
                mask = builder.or_(mask, builder.shl(passing, I64(part * self._lanes)))
            builder.store(mask, self._address("masks", q))
            has_some = builder.zext(builder.icmp_unsigned("!=", mask, I64(0)), I64)
            hits = builder.or_(hits, builder.shl(has_some, I64(q)))
        return hits

    def write_keys(self) -> None:
        builder = self._builder

        def write(panel: Any, _nothing: Sequence[Any]) -> list[Any]:
            column = builder.mul(builder.sub(panel, self._first), I64(self._height))
            self._store(self._keys(panel), column)
            return []

        llvm.loop(builder, (self._first, self._stop, 1), [], write)

    def find_passing(self) -> list[Any]:
        builder, end = self._builder, self._builder.append_basic_block("tile.end")
        results = [cgutils.alloca_once_value(builder, value) for value in (self._stop, I64(0))]

        def screen(panel: Any, _nothing: Sequence[Any]) -> list[Any]:
            keys = self._keys(panel)
            with builder.if_then(self._has_passing(keys), likely=False):
                self._store(keys, I64(0))
                for value, result in zip((panel, self._store_masks(keys)), results, strict=True):
                    builder.store(value, result)
                builder.branch(end)
            return []

        llvm.loop(builder, (self._first, self._stop, 1), [], screen)
        builder.branch(end)
        builder.position_at_end(end)
        return [builder.load(result) for result in results]


@intrinsic
def tile_keys(
    _typing: Any, queries: Any, members: Any, words: Any, biases: Any, _span: Any, keys: Any
) -> Any:
    """Compare a few queries with the panels from `span[0]` up to `span[1]`, and write all keys.

    queries: (any, depth) words.  members: which `host.UNIT.queries` of them to take.
    words: (panels, depth, height), one row down each column.  biases: (panels, height).
    keys: (members, the span's rows or more). A pair's key comes from its row's bias and a sum over
    words, whose type in `queries` says of what: see `word_sums`. The span must not be empty.
    """

    def emit(*state: Any) -> None:
        _Tile(host.UNIT.queries, *state).write_keys()

    return types.void(queries, members, words, biases, types.UniTuple(types.int64, 2), keys), emit


def _screening_tile(count: int) -> Callable[..., Any]:
    """As `tile_keys`, for `count` members, but it stops at the first panel in which a pair passes.

    It returns that panel, or the span's end, and bits: bit i says that a key of member i is at most
    `limits[members[i]]`. It writes that panel's `keys` (members, height), and in `masks` (members,)
    a bit for each row that passed.
    """

    def screen(
        _typing: Any,
        queries: Any,
        members: Any,
        words: Any,
        biases: Any,
        _span: Any,
        keys: Any,
        limits: Any,
        masks: Any,
    ) -> Any:
        pair = types.UniTuple(types.int64, 2)

        def emit(context: Any, builder: Any, *state: Any) -> Any:
            found = _Tile(count, context, builder, *state).find_passing()
            return context.make_tuple(builder, pair, found)

        return pair(queries, members, words, biases, pair, keys, limits, masks), emit

    return intrinsic(screen)


tile, tile_of_one = _screening_tile(host.UNIT.queries), _screening_tile(1)
