#include "agent/database_tie.h"

#include <fmt/format.h>

#include "base/log.h"
#include "control/state_file.h"
#include "journal/compression.h"
#include "oracle/dictionary/live_catalog.h"

namespace redomirror::agent {
namespace {

constexpr std::uint32_t compared_version = 1;

template <class T>
bool known_to_differ(const T& one, const T& other) {
  return one != T() && other != T() && one != other;
}

// The file may be tens of megabytes long.
std::uint64_t checksum_of_pieces(const File& file) {
  constexpr std::size_t piece_size = std::size_t{256} << 10;
  ByteBuffer piece;
  ByteBuffer checksums;
  for (std::uint64_t offset = 0, end = file.size(); offset < end; offset += piece_size) {
    const std::size_t size = file.read_at(offset, {piece.prepare(piece_size), piece_size});
    Encoder(checksums).number(journal::checksum({piece.data(), size}));
  }
  return journal::checksum(checksums.bytes());
}

}  // namespace

std::string identity_of(const DatabaseInfo& database) {
  std::string identity = "database " + database.name;
  if (database.dbid != 0) identity += fmt::format(", dbid {}", database.dbid);
  if (!database.container_name.empty()) identity += ", container " + database.container_name;
  return identity;
}

void refuse_other_database(const Config& config, const DatabaseInfo& captured) {
  Disk& disk = real_disk();
  if (!disk.exists(config.source.dictionary)) return;
  const Path compared = config.state_dir / "dictionary-checksum";
  const std::uint64_t checksum = checksum_of_pieces(*disk.open(config.source.dictionary, OpenMode::read));
  if (control::state_in<std::uint64_t>(
          journal::read_checkpoint_if_intact(disk, compared, compared_version)) == checksum)
    return;

  DatabaseInfo configured;
  try {
    configured = dictionary::describe_database(dictionary::load_dictionary_outline(config.source.dictionary));
  } catch (const Error& error) {
    return log_warning(
        fmt::format("{}: {}; capture goes on with the one that it saved", error.where(), error.problem()));
  }
  if (known_to_differ(configured.dbid, captured.dbid) ||
      known_to_differ(configured.container_id, captured.container_id) ||
      (configured.dbid == 0 && known_to_differ(configured.name, captured.name))) {
    throw UsageError(config.state_dir,
                     fmt::format("it holds the state of {}, but {} is of {}", identity_of(captured),
                                 config.source.dictionary.string(), identity_of(configured)),
                     "give each database a state_dir of its own");
  }
  try {
    control::save_state(disk, compared, compared_version, checksum);
  } catch (const IoError& error) {
    log_debug(error.what());  // It only saves time, and the agent must start on a full disk.
  }
}

}  // namespace redomirror::agent
