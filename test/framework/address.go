package framework

import (
	"math/rand/v2"
	"net"
	"strconv"

	"github.com/pkg/errors"
)

// The port range is below the kernel's ephemeral range, so an outgoing connection cannot take the port of a stopped server.
const firstPort, portCount = 12000, 20000

// ReserveAddress returns a free TCP address on 127.0.0.1, and reserves it against other environments until Close.
// The reservation is a listener on the UDP port with the same number.
func (e *Environment) ReserveAddress() (string, error) {
	var err error
	for range 200 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(firstPort+rand.IntN(portCount)))
		if err = e.reservePort(address); err == nil {
			return address, nil
		}
	}
	return "", errors.Wrap(err, "failed to find a free port")
}

func (e *Environment) reservePort(address string) error {
	probe, err := net.Listen("tcp", address)
	if err != nil {
		return errors.WithStack(err)
	}
	defer probe.Close()
	reservation, err := net.ListenPacket("udp", address)
	if err != nil {
		return errors.WithStack(err)
	}
	e.addCleanup(func() { _ = reservation.Close() })
	return nil
}
