"""Searches a catalogue with tantivy. The peers' Python runs it: see `search_quality`."""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Filter, Occur, Query

from benchmarks.harness import rows_of

BOOSTS = {"title": 3.0, "authors": 2.0, "tags": 0.3, "description": 0.3}


def main(catalogue: str, texts: list[str]) -> dict[str, Any]:
    began, builder = time.perf_counter(), tantivy.SchemaBuilder()
    builder.add_text_field("sku", stored=True, tokenizer_name="raw")
    for name in BOOSTS:
        builder.add_text_field(name, tokenizer_name="folded")
    analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    analyzer = analyzer.filter(Filter.lowercase()).filter(Filter.ascii_fold()).build()
    Path("tantivy").mkdir()
    index = tantivy.Index(schema := builder.build(), path="tantivy")
    index.register_tokenizer("folded", analyzer)
    writer = index.writer(30_000_000, 1)
    for row in rows_of(Path(catalogue)):
        fields = {name: re.sub("['’]", "", row.get(name, "")) for name in BOOSTS}
        writer.add_document(tantivy.Document(sku=row["sku"], **fields))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher, building = index.searcher(), time.perf_counter() - began

    def query(text: str) -> Any:
        """BM25 for each word, a little for a close spelling, and more for words in order."""
        words, parts = analyzer.analyze(re.sub("['’]", "", text)), []
        for word in words:
            each = [
                Query.boost_query(Query.term_query(schema, f, word), b) for f, b in BOOSTS.items()
            ]
            for name in ("title", "authors"):
                for slips in range(1, min(len(word) // 3, 2) + 1):
                    close = Query.fuzzy_term_query(schema, name, word, slips)
                    each.append(Query.boost_query(close, 5.0 * BOOSTS[name] / slips))
            parts.append(Query.disjunction_max_query(each))
        if len(words) > 1:
            parts.append(Query.phrase_query(schema, "title", words, 2))
        return Query.boolean_query([(Occur.Should, part) for part in parts])

    skus, times = [], []
    for text in texts:
        began = time.perf_counter()
        hits = searcher.search(query(text), 3).hits
        times.append(1000 * (time.perf_counter() - began))
        skus.append([searcher.doc(address)["sku"][0] for _score, address in hits])
    return {"skus": skus, "times": times, "building": building}


if __name__ == "__main__":
    answers = main(sys.argv[1], json.loads(Path("texts.json").read_text()))
    Path("answers.json").write_text(json.dumps(answers))
