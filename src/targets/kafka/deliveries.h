// What is on its way to the brokers, and where it has landed.
//
// Values lie in blocks that are used again once all their messages are reported. A copy by librdkafka would
// take memory from the system, and give it back, for each transaction anew.
#pragma once

#include <librdkafka/rdkafka.h>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/byte_buffer.h"

namespace redomirror {

// The offsets that some messages got in one partition.
struct OffsetSpan {
  std::int64_t first = INT64_MAX;
  std::int64_t end = 0;
  std::int64_t messages = 0;
};
using DeliveredOffsets = std::map<std::string, std::vector<OffsetSpan>>;  // By topic and partition.

class Deliveries {
 public:
  // librdkafka walks through one partition at a time, which is much quicker if its messages lie together in
  // memory. So partitions are spread over lanes, and each lane fills blocks of its own.
  static constexpr std::size_t lanes = 8;

  // Adds a message with a copy of key and value, and their block as its opaque. False if they fit into none.
  bool keep(std::string_view key, std::string_view value, std::size_t lane,
            std::vector<rd_kafka_message_t>& into);
  void release(void* block);  // For a message that librdkafka did not take.
  void report(const rd_kafka_message_t& message);
  DeliveredOffsets take_offsets();  // Since the last call.

 private:
  struct Block {
    ByteBuffer bytes;
    std::size_t messages = 0;
  };

  Block* empty_block();

  std::deque<Block> blocks_;
  std::vector<Block*> empty_blocks_;
  std::array<Block*, lanes> filling_{};

  DeliveredOffsets offsets_;
  std::int64_t next_untold_offset_ = -1;
  const rd_kafka_topic_t* last_topic_ = nullptr;
  std::vector<OffsetSpan>* last_spans_ = nullptr;
};

}  // namespace redomirror
