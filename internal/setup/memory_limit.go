package setup

import (
	"runtime/debug"
	"strconv"

	"github.com/pkg/errors"
)

// MemoryLimitVariable is the environment variable that has the container's memory limit in bytes.
const MemoryLimitVariable = "CONTAINER_MEMORY_LIMIT"

// softLimitPercent leaves room for the memory that the Go runtime does not account for, such as the binary.
const softLimitPercent = 90

// SetMemoryLimit sets the Go runtime's soft memory limit a little under containerLimit, a number of bytes.
func SetMemoryLimit(containerLimit string) error {
	limitBytes, err := strconv.ParseInt(containerLimit, 10, 64)
	if err != nil || limitBytes <= 0 {
		return errors.Errorf("%s must be a positive number of bytes, but is %q", MemoryLimitVariable, containerLimit)
	}
	debug.SetMemoryLimit(limitBytes / 100 * softLimitPercent)
	return nil
}
