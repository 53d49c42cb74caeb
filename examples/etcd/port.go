package main

import (
	"context"
	"io"
	"net"
	"sync"
)

// A port is a fixed loopback address that forwards to whatever runs behind it.
//
// A member needs its address before it starts, and the same one after a restart.
// A port stays open all that time, so no other program can take the address.
type port struct {
	net.Listener

	mu     sync.Mutex
	target string          // blank until something has run behind it
	open   context.Context // done when that target is gone
}

func newPort() (*port, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &port{Listener: listener}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(conn)
		}
	}()
	return p, nil
}

func (p *port) url() string { return "http://" + p.Addr().String() }

// connect forwards to the target until ctx is done, and then breaks every connection.
func (p *port) connect(ctx context.Context, target net.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target, p.open = target.String(), ctx
}

//nolint:errcheck // both ends learn of a broken connection by themselves
func (p *port) forward(in net.Conn) {
	defer in.Close()
	p.mu.Lock()
	target, open := p.target, p.open
	p.mu.Unlock()
	if target == "" {
		return
	}
	out, err := new(net.Dialer).DialContext(open, "tcp", target)
	if err != nil {
		return
	}
	defer context.AfterFunc(open, func() { out.Close() })()
	go func() {
		io.Copy(out, in)
		out.Close()
	}()
	io.Copy(in, out)
}
