// Hashes of the source's rows, computed where the rows are read, so that only hashes cross the link.
#pragma once

#include "base/codec.h"
#include "base/disk.h"
#include "compare/tally.h"
#include "source/reader.h"

namespace redomirror::source {

struct DigestQuery {
  RowQuery rows;  // Its table has the columns of `form`, and no others.
  compare::RowForm form;
  DatabaseInfo database;
  std::vector<std::string> text_rules;
  std::optional<compare::BucketChoice> listed{};  // Asks for these rows' hashes instead of a tally.
};

void encode(Encoder& out, const DigestQuery& query);
void decode(Decoder& in, DigestQuery& query);

// The work of Reader::digest(), on top of Reader::read().
void digest_rows(Reader& source, const DigestQuery& query, const Path& spool_directory,
                 const BlockSink& take);

struct Digest {
  compare::Tally tally;
  std::vector<compare::ListedRow> listed;  // One more than most_listed_rows at most.

  // `hashed` is what the target should have for that row of the source.
  void add(const DigestQuery& query, compare::RowHasher& hashed, const RowChange& row);
};

// `on_read` learns how many more bytes of rows were read. While it waits, so does the source, a little ahead.
Digest ask_digest(Reader& source, const DigestQuery& query,
                  const std::function<void(std::uint64_t)>& on_read);

}  // namespace redomirror::source
