#include "source/remote.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <random>

#include "base/clock.h"
#include "source/codec.h"
#include "source/row_digests.h"

namespace redomirror::source {

template <class Codec, Is<PickedRows> T>
void fields(Codec& codec, T& picked) {
  codec(picked.rowids, picked.keys);
}
template <class Codec, Is<Description> T>
void fields(Codec& codec, T& description) {
  codec(description.scn, description.database, description.tables);
}
template <class Codec, Is<TablePlan> T>
void fields(Codec& codec, T& plan) {
  codec(plan.bytes, plan.ranges);
}
template <class Codec, Is<DumpRequest> T>
void fields(Codec& codec, T& request) {
  codec(request.tool, request.scn, request.name, request.tables, request.whole_schemas);
}

namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t reader_protocol_version = 1;
constexpr std::size_t largest_answer_piece = std::size_t{1} << 20U;
constexpr std::size_t pieces_ahead = 4;
constexpr Duration longest_answer_wait = 1s;
constexpr Duration abandoned_after = 15min;

// The values of both cross the link.
enum class Ask : std::uint8_t {
  more,
  cancel,
  current_scn,
  describe,
  plan,
  read,
  dump,
  schema_objects,
  digest,
  read_picked
};
enum class Answer : std::uint8_t { waiting, piece, last_piece, done, failed };

template <class... T>
std::string encoded(const T&... values) {
  ByteBuffer bytes;
  Encoder out(bytes);
  write_fields(out, values...);
  return std::string(bytes.text());
}

template <class T>
T decoded(Decoder& in) {
  T value{};
  read_fields(in, value);
  return value;
}

// All that a plan goes by. The whole definitions of thousands of tables would not fit into one request.
TablePtr outline_of(const TableDef& table) {
  auto outline = std::make_shared<TableDef>();
  outline->object = table.object;
  outline->owner = table.owner;
  outline->name = table.name;
  outline->segments = table.segments;
  outline->index_organized = table.index_organized;
  return outline;
}

class RemoteReader final : public Reader {
 public:
  RemoteReader(Call call, std::function<void()> check) : call_(std::move(call)), check_(std::move(check)) {}

  Scn current_scn() override { return result<Scn>(Ask::current_scn, {}); }
  Description describe(Scn scn) override { return result<Description>(Ask::describe, encoded(scn)); }
  std::vector<TablePlan> plan(std::span<const TablePtr> tables, std::uint64_t part_bytes) override {
    std::vector<TablePtr> outlines;
    outlines.reserve(tables.size());
    for (const TablePtr& table : tables) outlines.push_back(outline_of(*table));
    return result<std::vector<TablePlan>>(Ask::plan, encoded(outlines, part_bytes));
  }
  void read(const RowQuery& query, const BlockSink& take) override {
    if (query.picked.empty()) return run(Ask::read, encoded(query), take);
    run(Ask::read_picked, encoded(query, query.picked), take);
  }
  void digest(const DigestQuery& query, const BlockSink& take) override {
    run(Ask::digest, encoded(query), take);
  }
  void dump(const DumpRequest& request, const BlockSink& take) override {
    run(Ask::dump, encoded(request), take);
  }
  std::vector<SchemaObject> schema_objects(std::span<const std::string> owners) override {
    return result<std::vector<SchemaObject>>(Ask::schema_objects,
                                             encoded(std::vector(owners.begin(), owners.end())));
  }

 private:
  std::string ask(Ask what, std::uint64_t job, const std::string& arguments = {}) {
    try {
      return call_(encoded(reader_protocol_version, what, job) + arguments);
    } catch (const SourceError&) {
      throw;
    } catch (const Error& error) {
      throw SourceError(SourceError::Kind::unreachable, "the agent", error.problem(), error.remedy());
    }
  }

  template <class T>
  T result(Ask what, const std::string& arguments) {
    T value{};
    run(what, arguments, [&](Bytes block) {
      Decoder in(block, "the agent's answer");
      value = decoded<T>(in);
    });
    return value;
  }

  // No call is repeated: its answer may have been a block that is now lost.
  void run(Ask what, const std::string& arguments, const BlockSink& take) {
    std::random_device random;
    const std::uint64_t job = std::uint64_t{random()} << 32U | random();
    ByteBuffer block;
    for (std::string answer = ask(what, job, arguments);; answer = ask(Ask::more, job)) {
      Decoder in(as_bytes(answer), "the agent's answer");
      const Answer kind = in.choice(Answer::failed);
      if (kind == Answer::done) return;
      if (kind == Answer::failed) throw_failure(in);
      block.append(in.raw(in.remaining()));
      try {
        check_();
        if (kind != Answer::last_piece) continue;
        take(block.bytes());
      } catch (...) {
        cancel(job);
        throw;
      }
      block.clear();
    }
  }

  void cancel(std::uint64_t job) {
    try {
      ask(Ask::cancel, job);
    } catch (const Error&) {
      return;  // The agent gives the job up by itself.
    }
  }

  [[noreturn]] static void throw_failure(Decoder& in) {
    const SourceError::Kind kind = in.choice(SourceError::Kind::redefined);
    std::string where = in.text();
    std::string problem = in.text();
    throw SourceError(kind, std::move(where), std::move(problem), in.text());
  }

  Call call_;
  std::function<void()> check_;
};

void perform(Reader& reader, Ask what, Decoder& in, const BlockSink& take) {
  const auto give = [&](const auto& result) { take(as_bytes(encoded(result))); };
  switch (what) {
    case Ask::describe: return give(reader.describe(decoded<Scn>(in)));
    case Ask::plan: {
      const auto tables = decoded<std::vector<TablePtr>>(in);
      return give(reader.plan(tables, in.number()));
    }
    case Ask::read: return reader.read(decoded<RowQuery>(in), take);
    case Ask::read_picked: {
      auto query = decoded<RowQuery>(in);
      query.picked = decoded<PickedRows>(in);
      return reader.read(query, take);
    }
    case Ask::digest: return reader.digest(decoded<DigestQuery>(in), take);
    case Ask::dump: return reader.dump(decoded<DumpRequest>(in), take);
    case Ask::schema_objects: return give(reader.schema_objects(decoded<std::vector<std::string>>(in)));
    default: return give(reader.current_scn());
  }
}

std::string failure_answer(SourceError::Kind kind, const Error& error) {
  return encoded(Answer::failed, kind, error.where(), error.problem(), error.remedy());
}

class ReaderJob {
 public:
  ReaderJob(Reader& reader, Ask what, ByteBuffer arguments)
      : thread_(std::async(std::launch::async, [this, &reader, what, arguments = std::move(arguments)] {
          put(outcome(reader, what, arguments.bytes()));
        })) {}
  ReaderJob(const ReaderJob&) = delete;
  ReaderJob& operator=(const ReaderJob&) = delete;
  ~ReaderJob() { cancel(); }

  std::string next_answer() {
    std::unique_lock lock(mutex_);
    asked_at_ = real_clock().steady();
    if (!changed_.wait_for(lock, longest_answer_wait, [&] { return !answers_.empty() || cancelled_; }))
      return encoded(Answer::waiting);
    if (cancelled_) return lost_answer();
    std::string answer = std::move(answers_.front());
    answers_.pop_front();
    cancelled_ = static_cast<Answer>(answer.front()) >= Answer::done;
    changed_.notify_all();
    return answer;
  }

  void cancel() {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    changed_.notify_all();
  }

  bool is_over() {
    const std::lock_guard lock(mutex_);
    return (cancelled_ || real_clock().steady() - asked_at_ > abandoned_after) &&
           thread_.wait_for(0s) == std::future_status::ready;
  }

  static std::string lost_answer() {
    return failure_answer(SourceError::Kind::unreachable,
                          Error("the agent", "it has given up the request", "try again"));
  }

 private:
  std::string outcome(Reader& reader, Ask what, Bytes arguments) {
    try {
      Decoder in(arguments, "the server's request");
      perform(reader, what, in, [&](Bytes block) { put_block(block); });
      return encoded(Answer::done);
    } catch (const SourceError& error) {
      return failure_answer(error.kind(), error);
    } catch (const Error& error) {
      return failure_answer(SourceError::Kind::refused, error);
    } catch (const std::exception& error) {
      return failure_answer(SourceError::Kind::refused, Error("the agent", error.what(), ""));
    }
  }

  void put_block(Bytes block) {
    do {
      const Bytes piece = block.first(std::min(block.size(), largest_answer_piece));
      block = block.subspan(piece.size());
      if (!put(encoded(block.empty() ? Answer::last_piece : Answer::piece).append(as_text(piece))))
        throw Error("the server", "it has given up the request", "");
    } while (!block.empty());
  }

  bool put(std::string answer) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, abandoned_after,
                           [&] { return answers_.size() < pieces_ahead || cancelled_; }))
      cancelled_ = true;
    if (!cancelled_) answers_.push_back(std::move(answer));
    changed_.notify_all();
    return !cancelled_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> answers_;
  bool cancelled_ = false;
  SteadyTime asked_at_ = real_clock().steady();
  std::future<void> thread_;  // Last, so that it ends first.
};

}  // namespace

class ReaderService::Jobs {
 public:
  explicit Jobs(Reader& reader) : reader_(reader) {}

  std::string answer(std::string_view request) {
    Decoder in(as_bytes(request), "the server's request");
    in.version(reader_protocol_version);
    const Ask what = in.choice(Ask::read_picked);
    const std::uint64_t number = in.number();
    std::unique_lock lock(mutex_);
    std::erase_if(jobs_, [](const auto& entry) { return entry.second->is_over(); });
    if (what > Ask::cancel && !jobs_.contains(number))
      jobs_[number] = std::make_shared<ReaderJob>(reader_, what, ByteBuffer(in.raw(in.remaining())));
    const auto found = jobs_.find(number);
    if (found == jobs_.end()) return ReaderJob::lost_answer();
    const std::shared_ptr<ReaderJob> job = found->second;
    lock.unlock();
    if (what == Ask::cancel) job->cancel();
    return job->next_answer();
  }

 private:
  Reader& reader_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<ReaderJob>> jobs_;
};

std::unique_ptr<Reader> remote_reader(Call call, std::function<void()> check) {
  return std::make_unique<RemoteReader>(std::move(call), std::move(check));
}

ReaderService::ReaderService(Reader& reader) : jobs_(std::make_unique<Jobs>(reader)) {}

ReaderService::~ReaderService() = default;

std::string ReaderService::refusal(const Error& reason) {
  return failure_answer(SourceError::Kind::refused, reason);
}

std::string ReaderService::answer(std::string_view request) { return jobs_->answer(request); }

}  // namespace redomirror::source
