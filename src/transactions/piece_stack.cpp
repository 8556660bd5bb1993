#include "transactions/piece_stack.h"

#include <algorithm>
#include <array>
#include <list>

#include "base/error.h"
#include "base/field_codec.h"
#include "journal/events.h"

namespace redomirror {
namespace {

// A piece is this header in little-endian order, its body, then the body's size again so that it can be
// found from its end.
namespace stored_piece {
constexpr std::size_t scn = 0;
constexpr std::size_t object = 8;
constexpr std::size_t data_object = 12;
constexpr std::size_t block = 16;
constexpr std::size_t head_block = 20;
constexpr std::size_t slot = 24;
constexpr std::size_t head_slot = 26;
constexpr std::size_t flags = 28;
constexpr std::size_t operation = 30;
constexpr std::size_t undo_link = 31;
constexpr std::size_t body_size = 32;
constexpr std::size_t body = 36;
constexpr std::size_t trailer_size = 4;
constexpr std::size_t overhead = body + trailer_size;
}  // namespace stored_piece

constexpr std::size_t spill_chunk_size = std::size_t{512} << 10;
constexpr std::size_t largest_in_common_file = std::size_t{1} << 20;
constexpr std::size_t always_kept_buffer = std::size_t{128} << 10;
constexpr std::size_t largest_kept_buffer = std::size_t{2} << 20;

[[noreturn]] void throw_damaged_piece() {
  Decoder({}, "stored transaction").fail("a row piece is cut short");
}

// Reads a stack from its oldest piece on, a chunk at a time, and knows the turn of each.
class TurnReader {
 public:
  TurnReader(const PieceStack& stack, SpillStore& store) : stack_(stack), store_(store) {}

  bool next() {
    for (;;) {
      while (!reader_.next(piece)) {
        if (part_ > stack_.chunks().size()) return false;
        const bool spilled = part_ < stack_.chunks().size();
        if (spilled) store_.read(stack_.chunks()[part_], chunk_);
        reader_ = StoredPieceReader(spilled ? chunk_.bytes() : stack_.memory());
        ++part_;
      }
      if (!is_turn(piece.header)) return true;
      turn = Decoder(piece.body, "stored transaction").number();
    }
  }

  StoredPiece piece;
  std::uint64_t turn = 0;

 private:
  const PieceStack& stack_;
  SpillStore& store_;
  std::size_t part_ = 0;
  ByteBuffer chunk_;
  StoredPieceReader reader_{{}};
};

bool is_part_of_row(const PieceHeader& piece) {
  return piece.operation == PieceOperation::insert || piece.operation == PieceOperation::update ||
         piece.operation == PieceOperation::erase;
}

}  // namespace

bool StoredPieceReader::next(StoredPiece& piece) {
  namespace at = stored_piece;
  if (rest_.empty()) return false;
  if (rest_.size() < at::overhead) throw_damaged_piece();
  const std::uint8_t* bytes = rest_.data();
  const std::uint32_t size = load_little<std::uint32_t>(bytes + at::body_size);
  if (size > rest_.size() - at::overhead) throw_damaged_piece();
  piece.header = {
      load_little<std::uint64_t>(bytes + at::scn),
      load_little<std::uint32_t>(bytes + at::object),
      load_little<std::uint32_t>(bytes + at::data_object),
      {load_little<std::uint32_t>(bytes + at::block), load_little<std::uint16_t>(bytes + at::slot)},
      {load_little<std::uint32_t>(bytes + at::head_block), load_little<std::uint16_t>(bytes + at::head_slot)},
      load_little<std::uint16_t>(bytes + at::flags),
      static_cast<PieceOperation>(bytes[at::operation]),
      bytes[at::undo_link]};
  piece.body = {bytes + at::body, size};
  rest_ = rest_.subspan(at::overhead + size);
  return true;
}

void PieceStack::push(const PieceHeader& header, Bytes body) {
  namespace at = stored_piece;
  const auto size = static_cast<std::uint32_t>(body.size());
  // A transaction of this size mostly holds LOBs, and would be copied many times as it grew step by step.
  if (memory_.size() + at::overhead + size > memory_.capacity() && memory_.size() >= always_kept_buffer / 2 &&
      memory_.size() < largest_kept_buffer)
    memory_.prepare(std::min(3 * memory_.size(), largest_kept_buffer - memory_.size()));
  std::uint8_t* bytes = memory_.extend(at::overhead + size);
  store_little(bytes + at::scn, header.scn);
  store_little(bytes + at::object, header.object);
  store_little(bytes + at::data_object, header.data_object);
  store_little(bytes + at::block, header.address.block);
  store_little(bytes + at::head_block, header.head.block);
  store_little(bytes + at::slot, header.address.slot);
  store_little(bytes + at::head_slot, header.head.slot);
  store_little(bytes + at::flags, header.flags);
  bytes[at::operation] = static_cast<std::uint8_t>(header.operation);
  bytes[at::undo_link] = header.undo_link;
  store_little(bytes + at::body_size, size);
  if (size > 0) std::memcpy(bytes + at::body, body.data(), size);
  store_little(bytes + at::body + size, size);
}

std::size_t PieceStack::top_offset(SpillStore& store) {
  if (memory_.empty()) {
    store.read(chunks_.back(), memory_);
    chunks_.pop_back();
  }
  if (memory_.size() < stored_piece::overhead) throw_damaged_piece();
  const std::uint32_t size =
      load_little<std::uint32_t>(memory_.data() + memory_.size() - stored_piece::trailer_size);
  if (size > memory_.size() - stored_piece::overhead) throw_damaged_piece();
  return memory_.size() - stored_piece::overhead - size;
}

PieceHeader PieceStack::top(SpillStore& store) {
  const std::size_t offset = top_offset(store);
  StoredPiece piece;
  StoredPieceReader(memory_.bytes().subspan(offset)).next(piece);
  return piece.header;
}

void PieceStack::pop(SpillStore& store) { memory_.resize(top_offset(store)); }

void PieceStack::adopt(PieceStack& other, SpillStore& store) {
  if (chunks_.empty()) {
    other.memory_.append(memory_.bytes());
    memory_.swap(other.memory_);
  } else {
    other.spill(store);
  }
  chunks_.insert(chunks_.begin(), other.chunks_.begin(), other.chunks_.end());
  files_.insert(files_.begin(), other.files_.begin(), other.files_.end());
  other = {};
}

void PieceStack::adopt_on_top(PieceStack& other, SpillStore& store) {
  if (!other.chunks_.empty()) spill(store);
  chunks_.insert(chunks_.end(), other.chunks_.begin(), other.chunks_.end());
  files_.insert(files_.end(), other.files_.begin(), other.files_.end());
  memory_.append(other.memory_.bytes());
  other = {};
}

PieceStack PieceStack::merged(std::span<const PieceStack* const> stacks, SpillStore& store,
                              std::size_t most_in_memory) {
  std::list<TurnReader> readers;
  for (const PieceStack* stack : stacks) {
    if (!readers.emplace_back(*stack, store).next()) readers.pop_back();
  }
  PieceStack all;
  while (!readers.empty()) {
    const auto reader = std::ranges::min_element(readers, {}, &TurnReader::turn);
    // The turns stay, since more members may be merged in.
    const std::uint64_t turn = reader->turn;
    std::array<std::uint8_t, max_varint_size> number{};
    all.push({.flags = PieceHeader::no_undo}, Bytes(number.data(), put_varint(number.data(), turn)));
    bool more = true;
    bool inside_row = false;
    do {
      const PieceHeader& header = reader->piece.header;
      if (is_part_of_row(header)) inside_row = !header.has(PieceHeader::last);
      all.push(header, reader->piece.body);
      if (store.enabled() && all.memory_use() > most_in_memory) all.spill(store);
      more = reader->next();
    } while (more && (reader->turn == turn || (inside_row && !reader->piece.header.has(PieceHeader::first))));
    if (!more) readers.erase(reader);
  }
  return all;
}

void PieceStack::spill(SpillStore& store) {
  if (!memory_.empty() && !has_own_file_) {
    has_own_file_ = size() >= largest_in_common_file;
    const SpillFileId file = has_own_file_ ? store.create() : store.common_file();
    if (files_.empty() || files_.back() != file) {
      files_.push_back(file);
      if (!has_own_file_) store.share(file);
    }
  }
  for (Bytes rest = memory_.bytes(); !rest.empty();) {
    StoredPieceReader reader(rest);
    StoredPiece piece;
    while (rest.size() - reader.remaining() < spill_chunk_size && reader.next(piece)) {
    }
    chunks_.push_back(store.append(files_.back(), rest.first(rest.size() - reader.remaining())));
    rest = rest.last(reader.remaining());
  }
  memory_ = {};
}

void PieceStack::clear(SpillStore& store) {
  for (const SpillFileId file : files_) store.release(file);
  files_.clear();
  has_own_file_ = false;
  chunks_.clear();
  clear_memory();
}

void PieceStack::clear_memory() {
  // A large buffer is kept only while transactions of its size keep coming.
  const std::size_t worth_keeping = std::clamp(8 * memory_.size(), always_kept_buffer, largest_kept_buffer);
  memory_.clear();
  if (memory_.capacity() > worth_keeping) memory_ = {};
}

std::uint64_t PieceStack::size() const {
  std::uint64_t size = memory_.size();
  for (const SpillChunk& chunk : chunks_) size += chunk.size;
  return size;
}

void PieceStack::save(Encoder& out) const { write_fields(out, memory_, chunks_, files_, has_own_file_); }
void PieceStack::restore(Decoder& in) { read_fields(in, memory_, chunks_, files_, has_own_file_); }

}  // namespace redomirror
