package framework

import (
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Usage is the resource usage of a process since it was last started.
type Usage struct {
	// RSS and PeakRSS are resident memory in bytes.
	RSS, PeakRSS uint64
	// CPU is user and system time.
	CPU time.Duration
}

// ReadUsage returns the resource usage of the process. It reads /proc, so it works only on Linux.
func (p *Process) ReadUsage() (Usage, error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return Usage{}, errors.WithStack(err)
	}
	status, err := proc.NewStatus()
	return Usage{status.VmRSS, status.VmHWM, ReadCPUTime(p.PID())}, errors.WithStack(err)
}

// ReadCPUTime returns the total CPU time of the processes in pids. It reads Linux's per-process CPU clocks, because /proc
// has a resolution of 10 ms.
func ReadCPUTime(pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		var cpuTime unix.Timespec
		// The clock ID is computed as in clock_getcpuclockid(3). A process that has exited adds zero.
		_ = unix.ClockGettime(int32(^pid<<3|2), &cpuTime)
		sum += time.Duration(cpuTime.Nano())
	}
	return sum
}
