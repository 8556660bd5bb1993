#include "agent/logs/source_store.h"

#include <deque>

#include "agent/logs/remote_logs.h"
#include "agent/source_access.h"
#include "base/log.h"
#include "capture/logs/file_store.h"

namespace redomirror::agent {
namespace {

constexpr Duration survey_interval = std::chrono::seconds(10);
constexpr Duration first_survey_patience = std::chrono::seconds(5);
constexpr Duration unawaited_listing_interval = std::chrono::seconds(10);
constexpr std::size_t most_declined_at_once = 16;

struct Survey {
  SourceThreads threads;
  DisabledThreads disabled_threads;
  std::optional<source::LogPlaces> places;
};

// Record numbers are those of one control file, and the next login may reach another.
struct Listing {
  unsigned login = 0;
  std::uint64_t last_record = 0;
  std::vector<std::string> names{};
};

class SourceStore final : public FileStore {
 public:
  SourceStore(const SourceConfig& source, TellAccess tell, const FollowOptions& options, Clock& clock,
              const Accept& accept)
      : FileStore(options, accept),
        source_(source),
        tell_(std::move(tell)),
        clock_(clock),
        accept_(accept),
        ways_(source, source.found_logs),
        line_(KeptSession([source] { return source_address(source); }, source.password_file), interrupted_),
        remote_(source, ways_, line_, interrupted_) {
    set_places(ways_.archive_folders, ways_.online_files);
  }

  std::set<std::string> list_online_logs() override {
    tend_survey();
    std::set<std::string> names = FileStore::list_online_logs();
    names.insert(ways_.remote_online_logs.begin(), ways_.remote_online_logs.end());
    return names;
  }

  void list_archives(bool is_awaited) override {
    FileStore::list_archives(is_awaited);
    if (!ways_.lists_archives()) return;
    if (!is_remote()) remote_.prefetch({}, {});  // No look does it then.
    if (!is_awaited && clock_.steady() - listed_at_ < unawaited_listing_interval) return;
    listed_at_ = clock_.steady();
    try {
      listing_ = line_.call(
          [last = Listing{listing_.login, listing_.last_record}](source::Session& session, unsigned login) {
            Listing next{login, login == last.login ? last.last_record : 0};
            next.names = source::find_archives(session, next.last_record);
            return next;
          });
      listing_fault_.reset();
    } catch (const source::SourceError& error) {
      listing_fault_ = error;
      return;
    }
    std::set<std::string> names = std::exchange(unread_, {});
    names.insert(listing_.names.begin(), listing_.names.end());
    for (std::size_t left = std::min(most_declined_at_once, declined_.size()); left > 0; --left) {
      names.insert(declined_.front());
      declined_.pop_front();
    }
    std::erase_if(declined_, [&](const std::string& name) { return names.contains(name); });
    offer(names);
  }

  bool is_gone(const std::string& name) const override {
    return !is_read_remotely(name) && FileStore::is_gone(name);
  }

  std::optional<Error> trouble() const override {
    if (!ways_.lists_archives()) return FileStore::trouble();
    if (listing_fault_) return listing_fault_;
    return has_read_archive_ || !ways_.archive_folders.empty() ? FileStore::trouble() : archive_fault_;
  }

  std::optional<Error> outage() const override {
    if (ways_.lists_archives() && listing_fault_) return listing_fault_;
    return ways_.lists_archives() || is_remote() ? remote_.outage() : std::nullopt;
  }

  std::unique_ptr<LogInput> open(const std::string& name, Caching caching) override {
    return is_read_remotely(name) ? remote_.open(name) : FileStore::open(name, caching);
  }

  bool is_remote() const override { return !ways_.remote_online_logs.empty(); }

  void prefetch(const std::vector<LogSpot>& tails, bool with_all_headers) override {
    remote_.prefetch(tails, with_all_headers ? ways_.remote_online_logs : std::set<std::string>());
  }

  // From now on, a call that is slow is given up.
  void interrupt() override {
    interrupted_ = true;
    FileStore::interrupt();
  }

 private:
  bool is_read_remotely(const std::string& name) const {
    return ways_.route_to(name).way > LogRoute::Way::file;
  }

  // Only the first answer is waited for, so that a silent source does not hold up the reading of files.
  void tend_survey() {
    const bool is_first = !surveyed_at_;
    if (!survey_.valid() && (is_first || clock_.steady() - *surveyed_at_ >= survey_interval)) {
      surveyed_at_ = clock_.steady();
      survey_ = line_.start([asks_places = source_.archive_dirs.empty()](source::Session& session,
                                                                         unsigned /*login*/) {
        source::refuse_snapshot_standby(session);
        Survey survey{source::find_threads(session), source::find_disabled_threads(session), std::nullopt};
        try {
          if (asks_places) survey.places = source::find_logs(session);
        } catch (const source::SourceError& error) {
          if (error.kind() == source::SourceError::Kind::unreachable) throw;
          log_debug(error.what());
        }
        return survey;
      });
    }
    if (!survey_.valid() || !line_.await(survey_, is_first ? first_survey_patience : Duration())) return;
    try {
      adopt(survey_.get());
    } catch (const source::SourceError& error) {
      log_debug(error.what());
    }
  }

  void adopt(Survey survey) {
    set_threads(std::move(survey.threads), std::move(survey.disabled_threads));
    if (!survey.places) return;
    if (survey.places->directories != ways_.places().directories) listing_ = {};
    ways_ = LogWays(source_, std::move(*survey.places));
    set_places(ways_.archive_folders, ways_.online_files);
    if (tell_) tell_(ways_.access());
  }

  void offer(const std::set<std::string>& names) {
    std::set<std::string> batch;
    for (const std::string& name : names) {
      if (is_read_remotely(name)) {
        batch.insert(name);
      } else if (ways_.route_to(name).way == LogRoute::Way::none) {
        archive_fault_ = Error(name, "neither a directory object nor a login to ASM leads to this archive",
                               "run `redomirror check`");
      }
      if (batch.size() == source::LogCalls::most_reads) offer_batch(std::exchange(batch, {}));
    }
    if (!batch.empty()) offer_batch(batch);
  }

  void offer_batch(const std::set<std::string>& names) {
    if (unread_.empty()) remote_.prefetch({}, names);
    if (remote_.outage()) return unread_.insert(names.begin(), names.end());
    for (const std::string& name : names) {
      try {
        if (accept_(name)) {
          has_read_archive_ = true;
          continue;
        }
      } catch (const IoError& error) {
        archive_fault_ = error;
      }
      declined_.push_back(name);
    }
    remote_.prefetch({}, {});
  }

  const SourceConfig source_;
  const TellAccess tell_;
  Clock& clock_;
  Accept accept_;
  LogWays ways_;
  std::atomic<bool> interrupted_ = false;
  SourceLine line_;
  RemoteLogs remote_;

  std::future<Survey> survey_;
  std::optional<SteadyTime> surveyed_at_;

  Listing listing_;
  SteadyTime listed_at_{};
  std::deque<std::string> declined_;  // They are offered again in turn.
  std::set<std::string> unread_;      // For an outage, after which they are all offered.
  std::optional<Error> listing_fault_;
  std::optional<Error> archive_fault_;
  bool has_read_archive_ = false;
};

}  // namespace

std::unique_ptr<LogStore> open_source_store(const SourceConfig& source, const FollowOptions& options,
                                            Clock& clock, const LogStore::Accept& accept) {
  return std::make_unique<SourceStore>(source, nullptr, options, clock, accept);
}

FollowOptions telling_access(FollowOptions options, const SourceConfig& source, const TellAccess& tell) {
  tell(LogWays(source, source.found_logs).access());
  if (source.url.empty()) return options;
  options.open_store = [source, tell](const FollowOptions& given, Clock& clock,
                                      const LogStore::Accept& accept) {
    return std::make_unique<SourceStore>(source, tell, given, clock, accept);
  };
  return options;
}

}  // namespace redomirror::agent
