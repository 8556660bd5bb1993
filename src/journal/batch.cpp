#include "journal/batch.h"

#include <fmt/format.h>

#include <random>
#include <utility>

#include "base/error.h"
#include "base/field_codec.h"
#include "journal/record_header.h"

namespace redomirror::journal {

StreamId random_stream_id() {
  std::random_device device;
  return std::uniform_int_distribution<StreamId>(1)(device);
}

Batch Batch::encode(const BatchContent& content, Compression compression) {
  if (content.events.size() > max_events_bytes || content.note.size() > max_note_bytes) {
    throw Error(fmt::format("batch {}", content.number),
                fmt::format("{} bytes of events and a note of {} exceed the limits of {} and {}",
                            content.events.size(), content.note.size(), max_events_bytes, max_note_bytes),
                "report this as a fault in redomirror");
  }
  ByteBuffer preamble;
  Encoder out(preamble);
  write_fields(out, content.created, content.watermark);
  out.bytes(content.note);

  std::string bytes;
  if (compression == Compression::none)
    bytes.reserve(record_header_bytes + preamble.size() + content.events.size());
  bytes.resize(record_header_bytes);
  bytes.append(preamble.text());
  RecordHeader header;
  header.compression = compress(compression, content.events, bytes);
  header.size = static_cast<std::uint32_t>(bytes.size());
  header.events_size = static_cast<std::uint32_t>(content.events.size());
  header.stream = content.stream;
  header.number = content.number;
  header.body_checksum = journal::checksum(as_bytes(bytes).subspan(record_header_bytes));
  write_record_header(header, reinterpret_cast<std::uint8_t*>(bytes.data()));
  return adopt(std::move(bytes));
}

std::optional<Batch> Batch::parse(std::string bytes) {
  const std::optional<RecordHeader> header = read_record_header(as_bytes(bytes));
  const bool intact =
      header && header->version == record_version && header->kind == RecordKind::batch &&
      header->compression <= Compression::zstd && header->size == bytes.size() &&
      header->size <= max_batch_bytes && header->events_size <= max_events_bytes && header->stream != 0 &&
      header->number != 0 &&
      header->body_checksum == journal::checksum(as_bytes(bytes).subspan(record_header_bytes));
  if (!intact) return std::nullopt;
  try {
    return adopt(std::move(bytes));
  } catch (const Error&) {
    return std::nullopt;
  }
}

Batch Batch::adopt(std::string bytes) {
  Batch batch;
  batch.bytes_ = std::make_shared<const std::string>(std::move(bytes));
  const RecordHeader header = read_record_header(batch.bytes()).value();
  batch.stream_ = header.stream;
  batch.number_ = header.number;
  batch.checksum_ = header.own_checksum;
  batch.compression_ = header.compression;
  batch.events_size_ = header.events_size;
  Decoder in(batch.bytes().subspan(record_header_bytes), "a batch");
  read_fields(in, batch.created_, batch.watermark_);
  batch.note_ = in.bytes();
  batch.packed_events_ = in.raw(in.remaining());
  return batch;
}

Bytes Batch::events(ByteBuffer& scratch) const {
  if (compression_ == Compression::none) return packed_events_;
  scratch.clear();
  scratch.resize(events_size_);
  if (!decompress(compression_, packed_events_, {scratch.data(), scratch.size()})) {
    throw Error(fmt::format("batch {}", number_), "its checksum holds, but its events do not unpack",
                "test the memory of the agent's host, then rejoin the mirror");
  }
  return scratch.bytes();
}

}  // namespace redomirror::journal
