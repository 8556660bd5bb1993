// One agent's snapshots: a folder each, which gets its final name only once it is whole.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "snapshots/manifest.h"
#include "source/row_blocks.h"

namespace redomirror::snapshots {

class Snapshot {
 public:
  Snapshot(Disk& disk, Path folder, Manifest manifest)
      : disk_(&disk), folder_(std::move(folder)), manifest_(std::move(manifest)) {}

  const Manifest& manifest() const { return manifest_; }
  const Path& folder() const { return folder_; }

  // These throw Error if a file is damaged, the latter two perhaps after some of its content.
  void verify() const;
  void read_rows(const TablePtr& table, const Part& part, const source::RowSink& take) const;
  // False if there is no such attachment.
  bool read_attachment(const std::string& name, const std::function<void(Bytes)>& take_piece) const;

  // Adds or replaces a file under the manifest's checksums; `write` is handed a function that takes pieces.
  void attach(const std::string& name, const std::function<void(const source::BlockSink&)>& write);

 private:
  Disk* disk_;
  Path folder_;
  Manifest manifest_;
};

// The name tells it even when the manifest is lost.
std::string origin_of(const std::string& name);

struct Listing {
  std::string name;
  std::optional<Manifest> manifest;
  std::string problem;  // Why it is no copy: unfinished, or found damaged. Empty for a good one.

  bool is_good() const { return problem.empty(); }
};

// Of each origin. A snapshot goes when either limit is passed; zero is no limit.
struct Retention {
  std::size_t count = 0;
  Duration age{};
};

class Store {
 public:
  static constexpr std::string_view draft_suffix = ".partial";
  static constexpr const char* manifest_file = "manifest";

  Store(Disk& disk, Path folder) : disk_(&disk), folder_(std::move(folder)) {}

  Disk& disk() const { return *disk_; }
  const Path& folder() const { return folder_; }

  // Oldest first. It reads manifests and sizes, but no rows.
  std::vector<Listing> list() const;
  // The name that `typed` stands for: "latest" is the newest that is finished, and a snapshot's folder may be
  // given as a shell completes it.
  std::string name_for(const std::string& typed) const;
  // Throws Error unless list() would call it good.
  Snapshot open(const std::string& name) const;
  // Reads every byte, and notes the outcome for list(). Returns the damage; empty if there is none.
  std::string verify(const std::string& name) const;
  void remove(const std::string& name) const;

  // The snapshots of that origin that `retention` lets go, damaged ones included. The newest that verifies
  // is never among them; if none does, there are none.
  std::vector<std::string> expired(const std::string& origin, const Retention& retention, WallTime now) const;

 private:
  Listing inspect(const std::string& name) const;
  void require(const std::string& name) const;

  Disk* disk_;
  Path folder_;
};

}  // namespace redomirror::snapshots
