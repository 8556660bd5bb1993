#include "oracle/redo/log_reader.h"

#include <algorithm>

namespace redomirror {
namespace {

constexpr std::size_t tail_read_ahead = 2 * std::size_t{largest_block_size};

std::uint32_t last_block_bound(const LogHeader& header) {
  return header.end_block.value_or(header.file_blocks);
}

// As std::merge, but with no branch on which run is next: strands interleave at random. Each step then waits
// for the one before, so it works from both ends at once.
void merge_runs(const Record* left, const Record* middle, const Record* right_end, Record* to) {
  const Record* left_end = middle;
  const Record* right = middle;
  Record* to_end = to + (right_end - left);
  while (std::ptrdiff_t steps = std::min(left_end - left, right_end - right)) {
    for (; steps > 0; --steps) {
      const std::ptrdiff_t takes_right = order_key(*right) < order_key(*left) ? 1 : 0;
      *to++ = left[(right - left) & -takes_right];
      right += takes_right;
      left += 1 - takes_right;
      const std::ptrdiff_t ends_left = order_key(right_end[-1]) < order_key(left_end[-1]) ? 1 : 0;
      *--to_end = right_end[((left_end - right_end) & -ends_left) - 1];
      left_end -= ends_left;
      right_end -= 1 - ends_left;
    }
  }
  std::copy(right, right_end, std::copy(left, left_end, to));
}

}  // namespace

LogReader::LogReader(const ReadLimits& limits)
    : limits_(limits), window_(limits.window_size()), read_ahead_(limits.batch_size) {}

void LogReader::seek(PlaceInLog place) {
  records_.clear();
  writes_.clear();
  large_write_.reset();
  taken_ = 0;
  next_ = place;
  horizon_ = 0;
}

PlaceInLog LogReader::place() const {
  if (taken_ == records_.size()) return next_;
  const Write& write = *std::prev(std::ranges::upper_bound(writes_, taken_, {}, &Write::first_record));
  return {write.place.block,
          write.place.records_done + static_cast<std::uint32_t>(taken_ - write.first_record)};
}

std::optional<LogFault> LogReader::read(LogInput& input, const LogHeader& header) {
  records_.clear();
  writes_.clear();
  taken_ = 0;
  ended_by_crash_ = false;
  if (next_.block >= last_block_bound(header)) {
    if (header.is_open()) return LogFault{LogFault::Kind::unwritten, next_.block, "the log is full"};
    return LogFault{LogFault::Kind::cut_off, next_.block, "the log ends before the place to resume at"};
  }
  if (large_write_ && large_write_->done()) large_write_.reset();
  std::optional<LogFault> fault;
  try {
    if (!large_write_) fault = read_writes(input, header);
    if (large_write_) fault = read_large_write(input, header, *large_write_);
  } catch (const IoError&) {
    records_.clear();
    throw;
  }
  if (!writes_.empty()) return std::nullopt;
  records_.clear();
  return fault;
}

// Reads ahead once, and further only to finish the last write begun, so that no byte is read or moved twice.
std::optional<LogFault> LogReader::read_writes(LogInput& input, const LogHeader& header) {
  window_.reset(header, next_.block);
  const auto ahead = static_cast<std::uint32_t>(std::max<std::size_t>(read_ahead_ / header.block_size, 1));
  std::optional<LogFault> bad_block =
      window_.extend(input, std::min(ahead, last_block_bound(header) - next_.block));
  read_ahead_ = std::min(bad_block ? tail_read_ahead : 4 * read_ahead_, limits_.batch_size);

  while (next_.block < window_.end_block()) {
    const std::size_t first_record = records_.size();
    WriteWalker walker(header, next_.block, limits_.record_size);
    const auto whole = [&] { return walker.done() && walker.known_end() <= window_.end_block(); };
    std::optional<LogFault> fault = walker.walk(window_, records_);
    if (!fault && !whole()) fault = bad_block ? bad_block : complete_write(input, header, walker);
    if (fault || !whole()) {
      records_.resize(first_record);
      if (!fault && writes_.empty()) large_write_.emplace(next_.block, limits_);
      return fault;
    }
    sort_write(first_record);
    if (writes_.empty()) skip_records_done(next_.records_done);
    writes_.push_back({{next_.block, 0}, first_record});
    horizon_ = std::max({horizon_, walker.scn(), records_.back().scn});
    next_ = {walker.known_end(), 0};
  }
  return bad_block;
}

// Leaves the write unfinished, with no fault, if the window cannot hold it.
std::optional<LogFault> LogReader::complete_write(LogInput& input, const LogHeader& header,
                                                  WriteWalker& walker) {
  const std::uint32_t log_end = last_block_bound(header);
  while (!walker.done() || window_.end_block() < walker.known_end()) {
    if (window_.end_block() == log_end) {
      ended_by_crash_ = writes_.empty() && !header.is_open() &&
                        (walker.known_end() == log_end || !walker.part_has_padding());
      return write_passes_end(next_.block);
    }
    const std::uint32_t end = std::clamp(walker.known_end(), window_.end_block() + 1, log_end);
    if (end - window_.first_block() > limits_.write_size / header.block_size) break;
    std::optional<LogFault> bad_block;
    try {
      bad_block = window_.extend(input, end - window_.end_block());
    } catch (const IoError&) {
      if (writes_.empty()) throw;
      break;  // The writes before it are given first.
    }
    if (auto fault = walker.walk(window_, records_)) return fault;
    if (bad_block) return bad_block;
  }
  return std::nullopt;
}

std::optional<LogFault> LogReader::read_large_write(LogInput& input, const LogHeader& header,
                                                    LargeWrite& write) {
  const auto given = static_cast<std::uint32_t>(write.given());
  if (auto fault = write.read(input, header, window_, records_)) {
    ended_by_crash_ = !header.is_open() && write.passes_end() &&
                      (write.known_end() == header.end_block || !write.part_has_padding());
    return fault;
  }
  writes_.push_back({{next_.block, given}, 0});
  skip_records_done(next_.records_done - std::min(next_.records_done, given));
  horizon_ = std::max({horizon_, write.scn(), records_.back().scn});
  next_.records_done = std::max(next_.records_done, static_cast<std::uint32_t>(write.given()));
  if (write.done()) next_ = {write.known_end(), 0};
  return std::nullopt;
}

void LogReader::skip_records_done(std::uint32_t records_done) {
  taken_ = std::min<std::size_t>(records_done, records_.size());
}

// Each strand is nearly in order, so a write is a few sorted runs, and most are one.
void LogReader::sort_write(std::size_t first_record) {
  const auto before = [](const Record& left, const Record& right) {
    return order_key(left) < order_key(right);
  };
  const std::size_t count = records_.size() - first_record;
  Record* const write = records_.data() + first_record;
  run_ends_.clear();
  for (std::size_t i = 1; i < count; ++i) {
    if (before(write[i], write[i - 1])) run_ends_.push_back(i);
  }
  if (run_ends_.empty()) return;
  run_ends_.push_back(count);
  if (merged_.size() < count) merged_.resize(count);
  Record* from = write;
  Record* to = merged_.data();
  for (std::size_t runs = run_ends_.size(); runs > 1; runs = (runs + 1) / 2, std::swap(from, to)) {
    for (std::size_t run = 0, begin = 0; run < runs; run += 2) {
      const std::size_t middle = run_ends_[run];
      const std::size_t end = run_ends_[std::min(run + 1, runs - 1)];
      merge_runs(from + begin, from + middle, from + end, to + begin);
      begin = run_ends_[run / 2] = end;
    }
  }
  if (from != write) std::copy_n(from, count, write);
}

}  // namespace redomirror
