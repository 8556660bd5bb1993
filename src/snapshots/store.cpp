#include "snapshots/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "snapshots/stored_file.h"

namespace redomirror::snapshots {
namespace {

constexpr const char* damage_note_file = "DAMAGED";

std::string damage_text(const Error& error) {
  return fmt::format("damaged: {}: {}", Path(error.where()).filename().string(), error.problem());
}

std::string time_in(const std::string& name) { return name.substr(name.rfind('-') + 1); }

bool is_snapshot_name(std::string_view name) {
  constexpr std::string_view form = "-00000000T000000Z";
  if (name.ends_with(Store::draft_suffix)) name.remove_suffix(Store::draft_suffix.size());
  return name.size() > form.size() &&
         std::ranges::equal(name.substr(name.size() - form.size()), form, [](char found, char wanted) {
           return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
         });
}

}  // namespace

std::string origin_of(const std::string& name) { return name.substr(0, name.rfind('-')); }

void Snapshot::verify() const {
  for (const StoredFile& file : manifest_.files()) read_pieces(*disk_, folder_, file, [](Bytes) {});
}

void Snapshot::read_rows(const TablePtr& table, const Part& part, const source::RowSink& take) const {
  source::RowBlockReader reader(table, folder_.parent_path());
  read_blocks(*disk_, folder_, part.file, [&](Bytes block) {
    std::span<const RowChange> rows;
    try {
      rows = reader.read(block);
    } catch (const IoError&) {
      throw;
    } catch (const Error& damage) {
      throw Error(folder_ / part.file.name, damage.problem(), "use another snapshot, or take a new one");
    }
    if (!rows.empty()) take(rows);
  });
}

bool Snapshot::read_attachment(const std::string& name, const std::function<void(Bytes)>& take_piece) const {
  const auto file = std::ranges::find(manifest_.attachments, name, &StoredFile::name);
  if (file != manifest_.attachments.end()) read_pieces(*disk_, folder_, *file, take_piece);
  return file != manifest_.attachments.end();
}

// The manifest never names a file that is being written.
void Snapshot::attach(const std::string& name, const std::function<void(const source::BlockSink&)>& write) {
  const auto save = [&] { save_manifest(*disk_, folder_ / Store::manifest_file, manifest_); };
  if (std::erase_if(manifest_.attachments, [&](const StoredFile& file) { return file.name == name; }) > 0)
    save();
  StoredFileWriter file(*disk_, folder_ / name);
  write([&](Bytes piece) { file.write(piece); });
  manifest_.attachments.push_back(file.finish());
  disk_->sync_directory(folder_);
  save();
}

Listing Store::inspect(const std::string& name) const {
  Listing listing{name, {}, {}};
  const Path folder = folder_ / name;
  try {
    listing.manifest = load_manifest(*disk_, folder / manifest_file);
    if (name.ends_with(draft_suffix)) {
      listing.problem = "unfinished";
    } else if (!listing.manifest) {
      listing.problem = "damaged: it has no manifest";
    } else if (disk_->exists(folder / damage_note_file)) {
      listing.problem = "damaged, as its last verification found";
    } else {
      for (const StoredFile& file : listing.manifest->files()) require_size(*disk_, folder, file);
    }
  } catch (const Error& error) {
    listing.problem = damage_text(error);
  }
  return listing;
}

std::vector<Listing> Store::list() const {
  std::vector<Listing> listings;
  if (!disk_->exists(folder_)) return listings;
  for (const std::string& name : disk_->list(folder_)) {
    if (is_snapshot_name(name)) listings.push_back(inspect(name));
  }
  std::ranges::stable_sort(listings, {}, [](const Listing& listing) { return time_in(listing.name); });
  return listings;
}

std::string Store::name_for(const std::string& typed) const {
  if (typed == "latest" || typed == "LATEST") {
    std::vector<Listing> listings = list();
    std::erase_if(listings, [](const Listing& listing) { return listing.name.ends_with(draft_suffix); });
    if (listings.empty())
      throw UsageError("", "there is no snapshot yet", "take one with `redomirror snapshot take`");
    return listings.back().name;
  }
  const Path path = typed.substr(0, typed.find_last_not_of('/') + 1);
  std::error_code unknown;
  const bool is_ours =
      !path.has_parent_path() || std::filesystem::equivalent(path.parent_path(), folder_, unknown);
  return is_ours && !path.empty() ? path.filename().string() : typed;
}

void Store::require(const std::string& name) const {
  if (!is_snapshot_name(name) || name.find('/') != std::string::npos || !disk_->exists(folder_ / name))
    throw UsageError("", fmt::format("there is no snapshot '{}'", name), "see `redomirror snapshot list`");
}

Snapshot Store::open(const std::string& name) const {
  require(name);
  Listing listing = inspect(name);
  if (!listing.is_good() || !listing.manifest)
    throw Error("snapshot " + name, "it is " + listing.problem, "use another snapshot, or take a new one");
  return {*disk_, folder_ / name, std::move(*listing.manifest)};
}

std::string Store::verify(const std::string& name) const {
  require(name);
  const Path folder = folder_ / name;
  Listing listing = inspect(name);
  if (!listing.manifest || name.ends_with(draft_suffix)) return listing.problem;
  try {
    Snapshot(*disk_, folder, std::move(*listing.manifest)).verify();
  } catch (const Error& error) {
    disk_->open(folder / damage_note_file, OpenMode::write);
    disk_->sync_directory(folder);
    return damage_text(error);
  }
  disk_->remove(folder / damage_note_file);
  return {};
}

// The manifest goes first, so that what a crash leaves is no copy.
void Store::remove(const std::string& name) const {
  require(name);
  const Path folder = folder_ / name;
  disk_->remove(folder / manifest_file);
  for (const std::string& file : disk_->list(folder)) disk_->remove(folder / file);
  disk_->remove(folder);
  disk_->sync_directory(folder_);
}

std::vector<std::string> Store::expired(const std::string& origin, const Retention& retention,
                                        WallTime now) const {
  std::vector<Listing> own = list();
  std::erase_if(own, [&](const Listing& listing) {
    return origin_of(listing.name) != origin || listing.name.ends_with(draft_suffix);
  });
  std::ranges::reverse(own);
  const auto choose = [&] {
    std::vector<std::string> names;
    std::size_t good = 0;
    for (const Listing& listing : own) {
      good += listing.is_good() ? 1 : 0;
      if (good == 0 || (good == 1 && listing.is_good())) continue;
      const bool too_many = retention.count != 0 && good + (listing.is_good() ? 0 : 1) > retention.count;
      const bool too_old =
          retention.age != Duration() && (!listing.manifest || now - listing.manifest->begun > retention.age);
      if (too_many || too_old) names.push_back(listing.name);
    }
    return names;
  };
  if (choose().empty()) return {};
  for (Listing& listing : own) {
    if (!listing.is_good()) continue;
    listing.problem = verify(listing.name);
    if (listing.problem.empty()) break;
  }
  return choose();
}

}  // namespace redomirror::snapshots
