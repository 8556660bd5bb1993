#include "targets/kafka/deliveries.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace redomirror {
namespace {

constexpr std::size_t payload_block_size = std::size_t{256} << 10;
// One message of a slow partition can hold a whole block, so the size of the producer's queue is no bound.
constexpr std::size_t most_payload_blocks = 288;

}  // namespace

bool Deliveries::keep(std::string_view key, std::string_view value, std::size_t lane,
                      std::vector<rd_kafka_message_t>& into) {
  const std::size_t size = key.size() + value.size();
  if (size > payload_block_size / 8) return false;
  Block*& block = filling_.at(lane);
  if (block == nullptr || block->bytes.size() + size > payload_block_size) block = empty_block();
  if (block == nullptr) return false;
  ++block->messages;
  const auto copy = [&](std::string_view text) {
    return text.empty() ? nullptr : std::memcpy(block->bytes.extend(text.size()), text.data(), text.size());
  };
  rd_kafka_message_t& message = into.emplace_back();
  message.key_len = key.size();
  message.len = value.size();
  message._private = block;
  message.key = copy(key);
  message.payload = copy(value);
  return true;
}

Deliveries::Block* Deliveries::empty_block() {
  if (!empty_blocks_.empty()) {
    Block* const block = empty_blocks_.back();
    empty_blocks_.pop_back();
    return block;
  }
  if (blocks_.size() == most_payload_blocks) return nullptr;
  blocks_.emplace_back().bytes.prepare(payload_block_size);
  return &blocks_.back();
}

void Deliveries::release(void* block) {
  auto* const released = static_cast<Block*>(block);
  if (released == nullptr || --released->messages > 0) return;
  released->bytes.clear();
  if (std::ranges::count(filling_, released) == 0) empty_blocks_.push_back(released);
}

void Deliveries::report(const rd_kafka_message_t& message) {
  release(message._private);
  if (message.err != 0) return;
  // A broker need not tell the offset of a batch that was sent twice. librdkafka then counts up from below 0.
  const bool is_untold = message.offset < 0 || message.offset == next_untold_offset_;
  next_untold_offset_ = is_untold ? message.offset + 1 : -1;
  if (is_untold) return;
  if (std::exchange(last_topic_, message.rkt) != message.rkt)
    last_spans_ = &offsets_[rd_kafka_topic_name(message.rkt)];
  if (std::ssize(*last_spans_) <= message.partition) last_spans_->resize(message.partition + 1);
  OffsetSpan& span = (*last_spans_)[message.partition];
  span = {std::min(span.first, message.offset), std::max(span.end, message.offset + 1), span.messages + 1};
}

DeliveredOffsets Deliveries::take_offsets() {
  last_topic_ = nullptr;
  return std::exchange(offsets_, {});
}

}  // namespace redomirror
