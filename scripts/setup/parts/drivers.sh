# shellcheck shell=bash
# Software drivers for OpenCL and Vulkan, their checkers, and the shell linter.
debian_packages pocl-opencl-icd ocl-icd-libopencl1 oclgrind \
    mesa-vulkan-drivers libvulkan1 vulkan-validationlayers spirv-tools shellcheck
# Without this variable, Mesa's probe for a Wayland display prints an error.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/nonexistent}
