# shellcheck shell=bash
# NVIDIA's real ncu and nsys, and ncu's sample reports. The package's dependencies serve only its
# graphical interface.
conda_packages nsight --no-deps nsight-compute=2026.1.0
export GPUBENCH_NSIGHT=$GPUBENCH_TOOLS/nsight/nsight-compute-2026.1.0
export GPUBENCH_NCU=$GPUBENCH_NSIGHT/ncu
export GPUBENCH_NSYS=$GPUBENCH_NSIGHT/host/target-linux-x64/nsys
export GPUBENCH_NCU_SAMPLES=$GPUBENCH_NSIGHT/extras/samples
