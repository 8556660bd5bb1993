#include "source/row_digests.h"

#include <bit>

#include "compare/source_hasher.h"
#include "source/codec.h"
#include "source/row_blocks.h"

namespace redomirror::compare {

template <class Codec, Is<ColumnForm> T>
void fields(Codec& codec, T& form) {
  codec(form.name, form.kind, form.is_large, form.trims_blanks, form.unfit, form.fraction_digits,
        form.integer_bits, form.most_digits, form.lacks_infinity, form.lacks_nul);
}
template <class Codec, Is<RowForm> T>
void fields(Codec& codec, T& form) {
  codec(form.columns, form.key, form.seed);
}
template <class Codec, Is<BucketChoice> T>
void fields(Codec& codec, T& choice) {
  codec(choice.of_buckets, choice.chosen);
}
template <class Codec, Is<ListedRow> T>
void fields(Codec& codec, T& row) {
  codec(row.hash.key, row.hash.row, row.rowid, row.place, row.label);
}

}  // namespace redomirror::compare

namespace redomirror::source {

template <class Codec, Is<DigestQuery> T>
void digest_fields(Codec&& codec, T& query) {
  codec(query.rows, query.form, query.database, query.text_rules, query.listed);
}

namespace {

constexpr std::uint32_t digest_version = 1;

// Every block of an answer but the last tells only how many more bytes were read.
enum class DigestBlock : std::uint8_t { progress, outcome };

std::string place_in_index(const RowChange& row) {
  const std::optional<std::uint16_t> column = picking_column(*row.table);
  return column ? std::string(as_text(row.after[*column].bytes())) : std::string();
}

ValueContextPtr digest_values(const DigestQuery& query) {
  std::vector<TextRule> rules;
  rules.reserve(query.text_rules.size());
  for (const std::string& rule : query.text_rules) rules.push_back(parse_text_rule(rule));
  return std::make_shared<ValueContext>(query.database, std::move(rules));
}

std::string packed_digest(const Digest& digest) {
  ByteBuffer plain;
  Encoder out(plain);
  write_fields(out, digest.tally.rows, digest.tally.bytes, digest.listed, digest.tally.sums.size());
  for (const std::uint64_t sum : digest.tally.sums) store_little(plain.extend(sizeof sum), sum);
  return pack_block(plain.bytes());
}

Digest unpacked_digest(Bytes block) {
  ByteBuffer plain;
  Decoder in(unpack_block(block, plain), "the agent's hashes");
  Digest digest;
  read_fields(in, digest.tally.rows, digest.tally.bytes, digest.listed);
  digest.tally.sums.resize(in.count());
  for (std::uint64_t& sum : digest.tally.sums) sum = load_little<std::uint64_t>(in.raw(sizeof sum).data());
  return digest;
}

}  // namespace

void encode(Encoder& out, const DigestQuery& query) {
  out.number(digest_version);
  digest_fields(FieldWriter(out), query);
}

void decode(Decoder& in, DigestQuery& query) {
  in.version(digest_version);
  digest_fields(FieldReader(in), query);
}

void Digest::add(const DigestQuery& query, compare::RowHasher& hashed, const RowChange& row) {
  if (!query.listed) {
    tally.add(hashed);
  } else if (query.listed->holds(hashed.hash()) && listed.size() <= compare::most_listed_rows) {
    listed.push_back({hashed.hash(), row.rowid, place_in_index(row), hashed.label()});
  }
}

void digest_rows(Reader& source, const DigestQuery& query, const Path& spool_directory,
                 const BlockSink& take) {
  compare::SourceHasher hasher(*query.rows.table, digest_values(query), query.form);
  Digest digest;
  ByteBuffer block;
  Encoder out(block);
  read_rows(source, query.rows, spool_directory, [&](std::span<const RowChange> rows) {
    std::uint64_t bytes = 0;
    for (const RowChange& row : rows) {
      compare::RowHasher& hashed = hasher.load(row);
      bytes += hashed.bytes();
      digest.add(query, hashed, row);
    }
    block.clear();
    write_fields(out, DigestBlock::progress, bytes);
    take(block.bytes());
  });
  if (!query.listed) digest.tally.fold();
  block.clear();
  out.choice(DigestBlock::outcome);
  block.append(packed_digest(digest));
  take(block.bytes());
}

Digest ask_digest(Reader& source, const DigestQuery& query,
                  const std::function<void(std::uint64_t)>& on_read) {
  std::optional<Digest> digest;
  source.digest(query, [&](Bytes block) {
    Decoder in(block, "the agent's hashes");
    if (in.choice(DigestBlock::outcome) == DigestBlock::progress) return on_read(in.number());
    digest = unpacked_digest(in.raw(in.remaining()));
  });
  if (!digest || (!query.listed && !std::has_single_bit(digest->tally.sums.size())))
    throw SourceError(SourceError::Kind::unreachable, "the agent", "it sent no hashes", "try again");
  return std::move(*digest);
}

}  // namespace redomirror::source
