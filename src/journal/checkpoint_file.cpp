#include "journal/checkpoint_file.h"

#include <fmt/format.h>

#include <string_view>

#include "base/log.h"
#include "journal/compression.h"

namespace redomirror::journal {
namespace {

constexpr std::string_view checkpoint_magic = "RMCK";
constexpr std::size_t checkpoint_head_bytes = checkpoint_magic.size() + sizeof(std::uint32_t);
constexpr std::size_t checkpoint_sum_bytes = sizeof(std::uint64_t);

bool is_intact_checkpoint(Bytes file) {
  if (file.size() < checkpoint_head_bytes + checkpoint_sum_bytes) return false;
  const std::size_t covered = file.size() - checkpoint_sum_bytes;
  return as_text(file).starts_with(checkpoint_magic) &&
         load_little<std::uint64_t>(file.data() + covered) == checksum(file.first(covered));
}

}  // namespace

void write_checkpoint(Disk& disk, const Path& path, std::uint32_t version, Bytes content) {
  ByteBuffer file(as_bytes(checkpoint_magic));
  store_little(file.extend(sizeof version), version);
  file.append(content);
  const std::uint64_t sum = checksum(file.bytes());
  store_little(file.extend(sizeof sum), sum);
  replace_file_durably(disk, path, file.bytes());
}

std::optional<Checkpoint> read_checkpoint(Disk& disk, const Path& path, std::uint32_t newest_version,
                                          const char* remedy) {
  if (!disk.exists(path)) return std::nullopt;
  ByteBuffer file = read_file(disk, path);
  // Its writer may have been killed just after the rename, and our caller is about to rely on it.
  disk.sync_directory(path.parent_path());
  if (!is_intact_checkpoint(file.bytes())) {
    throw DamagedFile(path, "the file is damaged",
                      remedy != nullptr ? remedy : "remove the file, and start the program again");
  }
  const auto version = load_little<std::uint32_t>(file.data() + checkpoint_magic.size());
  if (version > newest_version) {
    throw Error(
        path,
        fmt::format("it has format version {}, and this release reads up to {}", version, newest_version),
        "run the release that wrote it, or a later one");
  }
  file.resize(file.size() - checkpoint_sum_bytes);
  file.erase_front(checkpoint_head_bytes);
  return Checkpoint{version, std::move(file)};
}

std::optional<Checkpoint> read_checkpoint_if_intact(Disk& disk, const Path& path,
                                                    std::uint32_t newest_version) {
  try {
    return read_checkpoint(disk, path, newest_version);
  } catch (const DamagedFile& damage) {
    log_warning(fmt::format("{}: {}, and will be written again", damage.where(), damage.problem()));
    return std::nullopt;
  }
}

}  // namespace redomirror::journal
