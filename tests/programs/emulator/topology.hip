// Reads the driver's files in each of the ways that AMD's libraries use, before any of them has opened the GPU.
#include <hip/hip_runtime.h>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "check.h"

namespace fs = std::filesystem;

// What `stat` compiles to against a glibc before 2.33.
extern "C" int __xstat(int, const char *, struct stat *);

std::string first_word(const std::string &path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

void nodes(const std::string &folder) {
  const char *path = folder.c_str();
  struct stat status;
  struct statx extended;
  EXPECT(stat(path, &status) == 0 && S_ISDIR(status.st_mode) && lstat(path, &status) == 0 && __xstat(1, path, &status) == 0);
  EXPECT(fstatat(AT_FDCWD, path, &status, 0) == 0 && statx(AT_FDCWD, path, 0, STATX_MODE, &extended) == 0);
  EXPECT(access(path, R_OK) == 0 && faccessat(AT_FDCWD, path, R_OK, 0) == 0);
  EXPECT(stat((folder + "/3").c_str(), &status) == -1 && errno == ENOENT);

  dirent **names;
  EXPECT(scandir(path, &names, nullptr, alphasort) == 5 && std::string(names[4]->d_name) == "2");
  DIR *listing = opendir(path);
  char id[8] = {};
  EXPECT(listing && read(openat(dirfd(listing), "2/gpu_id", O_RDONLY), id, 7) > 0 && std::string(id) == "1001\n");

  int gpus = 0;
  for (auto &node : fs::directory_iterator(folder)) gpus += first_word(node.path() / "name") == "gfx90a";
  EXPECT(gpus == 2 && fs::is_regular_file(folder + "/1/properties"));
  EXPECT(fs::canonical(folder) == "/sys/devices/virtual/kfd/kfd/topology/nodes");
  EXPECT(open((folder + "/1/gpu_id").c_str(), O_WRONLY) == -1 && errno == EACCES);
}

int main() {
  nodes("/sys/class/kfd/kfd/topology/nodes"), nodes("/sys/devices/virtual/kfd/kfd//topology/nodes/");
  EXPECT(fs::read_symlink("/sys/class/kfd/kfd") == "../../devices/virtual/kfd/kfd");
  EXPECT(first_word("/sys/module/amdgpu/initstate") == "live" && first_word("/sys/class/drm/card1/device/vendor") == "0x1002");
  char resolved[PATH_MAX];
  EXPECT(realpath("/sys/class/drm/renderD129/device", resolved) && fs::path(resolved).filename() == "0000:02:00.0");
  EXPECT(fs::exists(fs::path(resolved) / "drm/card1") && fs::is_character_file("/dev/kfd"));

  // Other paths are the machine's own.
  EXPECT(!fs::exists("/sys/class/kfd2") && fs::canonical("/proc/self/../..") == "/" && first_word("/proc/self/comm") == "topology");

  // Another library may open and close the device while the runtime has it open.
  int gpus, *cells;
  check(hipGetDeviceCount(&gpus));
  EXPECT(gpus == 2 && close(open("/dev/kfd", O_RDWR)) == 0);
  check(hipMalloc(&cells, 8 << 20));
  return verdict("topology");
}
