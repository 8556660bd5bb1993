#include "base/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/error.h"
#include "base/gathered_write.h"

namespace redomirror {
namespace {

class PosixFile final : public File {
 public:
  PosixFile(const Path& path, int flags) : path_(path), fd_(::open(path.c_str(), flags | O_CLOEXEC, 0600)) {
    if (fd_ < 0) throw IoError(path_, "open it", errno);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(fd_); }

  std::uint64_t size() const override {
    struct stat status {};
    if (::fstat(fd_, &status) != 0) throw IoError(path_, "read its size", errno);
    return static_cast<std::uint64_t>(status.st_size);
  }

  std::size_t read_at(std::uint64_t offset, MutableBytes into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t count =
          ::pread(fd_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) throw IoError(path_, "read it", errno);
      if (count > 0) done += static_cast<std::size_t>(count);
    }
    return done;
  }

  void write_at(std::uint64_t offset, Bytes bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count =
          ::pwrite(fd_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
      if (count < 0 && errno != EINTR) throw IoError(path_, "write it", errno);
      if (count > 0) done += static_cast<std::size_t>(count);
    }
  }

  // At most IOV_MAX parts.
  void write_parts_at(std::uint64_t offset, std::span<const Bytes> parts) {
    std::vector<iovec> list;
    list.reserve(parts.size());
    for (const Bytes part : parts) list.push_back({const_cast<std::uint8_t*>(part.data()), part.size()});
    const ssize_t count =
        ::pwritev(fd_, list.data(), static_cast<int>(list.size()), static_cast<off_t>(offset));
    if (count < 0 && errno != EINTR) throw IoError(path_, "write it", errno);
    auto written = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    for (const Bytes part : parts) {
      const std::size_t done = std::min(written, part.size());
      write_at(offset + done, part.subspan(done));
      written -= done;
      offset += part.size();
    }
  }

  // It does not wait, so any failure of the disk is left for sync() to report.
  void start_writeback(std::uint64_t begin, std::uint64_t end) const {
    ::sync_file_range(fd_, static_cast<off_t>(begin), static_cast<off_t>(end - begin), SYNC_FILE_RANGE_WRITE);
  }

  void truncate(std::uint64_t size) override {
    if (::ftruncate(fd_, static_cast<off_t>(size)) != 0) throw IoError(path_, "set its size", errno);
  }

  void sync() override {
    if (::fdatasync(fd_) != 0) throw IoError(path_, "flush it to disk", errno);
  }

 private:
  std::string path_;
  int fd_;
};

void check_io(const std::error_code& error, const Path& path, const char* action) {
  if (error) throw IoError(path, action, error.value());
}

class PosixDisk final : public Disk {
 public:
  std::unique_ptr<File> open(const Path& path, OpenMode mode) override {
    if (mode == OpenMode::read) return std::make_unique<PosixFile>(path, O_RDONLY);
    return std::make_unique<PosixFile>(path, O_RDWR | O_CREAT | (mode == OpenMode::replace ? O_TRUNC : 0));
  }

  bool exists(const Path& path) override {
    std::error_code error;
    const bool found = std::filesystem::exists(path, error);
    check_io(error, path, "look for it");
    return found;
  }

  std::vector<std::string> list(const Path& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    check_io(error, directory, "list it");
    std::sort(names.begin(), names.end());
    return names;
  }

  void create_directories(const Path& directory) override {
    if (directory.empty() || exists(directory)) return;
    create_directories(directory.parent_path());
    if (::mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST)
      throw IoError(directory, "create it", errno);
    sync_directory(directory.parent_path());
  }

  void remove(const Path& path) override {
    std::error_code error;
    std::filesystem::remove(path, error);
    check_io(error, path, "remove it");
  }

  void rename(const Path& from, const Path& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) throw IoError(from, "rename it", errno);
  }

  void sync_directory(const Path& directory) override {
    PosixFile(directory.empty() ? "." : directory, O_RDONLY | O_DIRECTORY).sync();
  }

  std::uint64_t free_bytes(const Path& directory) override {
    std::error_code error;
    const auto space = std::filesystem::space(directory, error);
    check_io(error, directory, "read its free space");
    return space.available;
  }
};

}  // namespace

Disk& real_disk() {
  static PosixDisk disk;
  return disk;
}

void write_gathered(File& file, std::uint64_t offset, std::span<const Bytes> parts, ByteBuffer& scratch) {
  auto* const real = dynamic_cast<PosixFile*>(&file);
  const std::size_t most_at_once = real != nullptr ? std::size_t{1} << 20 : std::size_t{256} << 10;
  while (!parts.empty()) {
    std::size_t count = 1;
    std::size_t size = parts.front().size();
    for (; count < std::min<std::size_t>(parts.size(), IOV_MAX) && size + parts[count].size() <= most_at_once;
         ++count)
      size += parts[count].size();
    if (count == 1) {
      file.write_at(offset, parts.front());
    } else if (real != nullptr) {
      real->write_parts_at(offset, parts.first(count));
    } else {
      scratch.clear();
      for (const Bytes part : parts.first(count)) scratch.append(part);
      file.write_at(offset, scratch.bytes());
    }
    parts = parts.subspan(count);
    // The last page is left out, since the next write goes on in it.
    constexpr std::uint64_t page_size = 4096;
    const std::uint64_t whole_pages_end = (offset + size) / page_size * page_size;
    if (real != nullptr && !parts.empty() && whole_pages_end > offset)
      real->start_writeback(offset, whole_pages_end);
    offset += size;
  }
}

ByteBuffer read_file(Disk& disk, const Path& path) {
  const auto file = disk.open(path, OpenMode::read);
  ByteBuffer content;
  content.resize(file->size());
  content.resize(file->read_at(0, {content.data(), content.size()}));
  return content;
}

void replace_file_durably(Disk& disk, const Path& path, Bytes content) {
  const Path draft = path.string() + ".new";
  {
    const auto file = disk.open(draft, OpenMode::replace);
    file->write_at(0, content);
    file->sync();
  }
  disk.rename(draft, path);
  disk.sync_directory(path.parent_path());
}

}  // namespace redomirror
