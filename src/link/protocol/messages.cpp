#include "link/protocol/messages.h"

#include <type_traits>

#include "base/error.h"
#include "base/field_codec.h"
#include "journal/compression.h"
#include "link/protocol/frames.h"

namespace redomirror::link {

template <class Codec, Is<Hello> T>
void fields(Codec& codec, T& hello) {
  auto& agent = hello.greeting;
  codec(hello.oldest, hello.newest, hello.name, hello.instance, agent.stream, agent.first, agent.last,
        agent.identity, agent.probe);
}

template <class Codec, Is<Welcome> T>
void fields(Codec& codec, T& welcome) {
  codec(welcome.version, welcome.refusal, welcome.session, welcome.stream, welcome.durable, welcome.newest,
        welcome.newest_checksum, welcome.window_bytes, welcome.wall_us);
}

template <class Codec, Is<Heartbeat> T>
void fields(Codec& codec, T& beat) {
  codec(beat.durable, beat.full, beat.wall_us, beat.stamp_us, beat.echo_us, beat.held_us);
}

template <class Codec, Is<SourceMarks> T>
void fields(Codec& codec, T& marks) {
  codec(marks.batch, marks.seen_at, marks.stamp, marks.acknowledged, marks.unsent_stamp, marks.source_clock,
        marks.is_clock_assumed, marks.written_scn);
}

template <class Codec, Is<Request> T>
void fields(Codec& codec, T& request) {
  codec(request.id, request.method, request.payload);
}

template <class Codec, Is<Reply> T>
void fields(Codec& codec, T& reply) {
  codec(reply.id, reply.failed, reply.payload);
}

namespace {

constexpr std::size_t packed_head_bytes = 1 + sizeof(std::uint32_t);

template <class... Parts>
std::string encode_message(const Parts&... parts) {
  ByteBuffer buffer;
  Encoder out(buffer);
  write_fields(out, parts...);
  return std::string(buffer.text());
}

template <class T>
T decode_message(std::string_view bytes, const char* subject) {
  try {
    T message;
    Decoder in(as_bytes(bytes), subject);
    read_fields(in, message);
    if constexpr (std::is_same_v<T, Welcome>) {
      if (!in.done()) read_fields(in, message.takes_new_stream, message.wants_new_stream);
      if (!in.done()) read_fields(in, message.invitation);
      if (!in.done()) read_fields(in, message.takes_packed_batches);
    } else if constexpr (std::is_same_v<T, Heartbeat>) {
      if (!in.done()) read_fields(in, message.marks);
    }
    return message;
  } catch (const Error&) {
    throw ProtocolError(std::string(subject) + " is malformed");
  }
}

// Keeps the arithmetic on a peer's times from overflowing.
void check_time(std::int64_t time_us) {
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  if (time_us < -limit || time_us > limit) throw ProtocolError("a time is out of range");
}

}  // namespace

std::string encode(const Hello& hello) { return encode_message(hello); }
std::string encode(const Welcome& welcome) {
  return encode_message(welcome, welcome.takes_new_stream, welcome.wants_new_stream, welcome.invitation,
                        welcome.takes_packed_batches);
}
std::string encode(const Heartbeat& heartbeat) { return encode_message(heartbeat, heartbeat.marks); }
std::string encode(const Request& request) { return encode_message(request); }
std::string encode(const Reply& reply) { return encode_message(reply); }

Hello decode_hello(std::string_view bytes) { return decode_message<Hello>(bytes, "the hello"); }
Request decode_request(std::string_view bytes) { return decode_message<Request>(bytes, "a request"); }
Reply decode_reply(std::string_view bytes) { return decode_message<Reply>(bytes, "a reply"); }

Welcome decode_welcome(std::string_view bytes) {
  auto welcome = decode_message<Welcome>(bytes, "the welcome");
  check_time(welcome.wall_us);
  return welcome;
}

Heartbeat decode_heartbeat(std::string_view bytes) {
  const auto heartbeat = decode_message<Heartbeat>(bytes, "a heartbeat");
  check_time(heartbeat.wall_us);
  if (!heartbeat.marks) return heartbeat;
  for (const std::int64_t time_us : {heartbeat.stamp_us, heartbeat.echo_us, heartbeat.held_us,
                                     heartbeat.marks->stamp.time_since_epoch().count(),
                                     heartbeat.marks->unsent_stamp.time_since_epoch().count()})
    check_time(time_us);
  return heartbeat;
}

std::string pack_payload(std::string_view plain) {
  std::string packed(packed_head_bytes, '\0');
  const auto method = journal::compress(journal::Compression::zstd, as_bytes(plain), packed);
  auto* const head = reinterpret_cast<std::uint8_t*>(packed.data());
  head[0] = static_cast<std::uint8_t>(method);
  store_little(head + 1, static_cast<std::uint32_t>(plain.size()));
  return packed;
}

std::string unpack_payload(std::string_view packed) {
  if (packed.size() < packed_head_bytes) throw ProtocolError("a payload is cut short");
  const Bytes bytes = as_bytes(packed);
  const std::size_t size = load_little<std::uint32_t>(bytes.data() + 1);
  if (size > max_call_bytes) throw ProtocolError("a payload is too large");
  std::string plain(size, '\0');
  if (!journal::decompress(static_cast<journal::Compression>(bytes[0]), bytes.subspan(packed_head_bytes),
                           {reinterpret_cast<std::uint8_t*>(plain.data()), size})) {
    throw ProtocolError("a payload does not unpack");
  }
  return plain;
}

}  // namespace redomirror::link
