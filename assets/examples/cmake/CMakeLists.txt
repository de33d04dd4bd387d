# A HIP project that can be built with probes:
#
#   cmake -B build -DOMNIPROBE_PLUGIN="$(omniprobe plugin --cc /opt/rocm/llvm/bin/clang++)"
#   cmake --build build
#   omniprobe -i -a MemoryAnalysis -- build/sum_columns
cmake_minimum_required(VERSION 3.21)
project(sum_columns LANGUAGES HIP)

set(OMNIPROBE_PLUGIN "" CACHE FILEPATH "The plugin that `omniprobe plugin` printed; empty for a build with no probes")

add_executable(sum_columns main.hip matrix.hip)

# The kernel calls a function in another file. Instrumenting does not need this.
target_compile_options(sum_columns PRIVATE -fgpu-rdc)
target_link_options(sum_columns PRIVATE -fgpu-rdc --hip-link)

if(OMNIPROBE_PLUGIN)
  # A -g of the build type already gives lines.
  target_compile_options(sum_columns PRIVATE "-fpass-plugin=${OMNIPROBE_PLUGIN}"
                                             "$<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-gline-tables-only>")
endif()
