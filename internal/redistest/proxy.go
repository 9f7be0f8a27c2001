package redistest

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy puts a TCP server at a distance. It delays what passes without limiting how much.
type Proxy struct {
	// Addr is the host:port to connect to.
	Addr string

	listener  net.Listener
	roundTrip atomic.Int64
	mu        sync.Mutex
	conns     map[net.Conn]bool // nil once closed
	running   sync.WaitGroup
}

// StartProxy forwards connections to target, adding roundTrip to each exchange, half each
// way. The caller must Close it.
func StartProxy(target string, roundTrip time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: listener.Addr().String(), listener: listener, conns: map[net.Conn]bool{}}
	p.SetRoundTrip(roundTrip)
	p.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.connect(client, target)
		}
	})
	return p, nil
}

// SetRoundTrip changes the delay of what is sent from now on.
func (p *Proxy) SetRoundTrip(roundTrip time.Duration) { p.roundTrip.Store(int64(roundTrip)) }

func (p *Proxy) connect(client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		client.Close()
		server.Close()
		return
	}
	p.conns[client], p.conns[server] = true, true
	p.forward(client, server)
	p.forward(server, client)
}

func (p *Proxy) forward(from, to net.Conn) {
	type packet struct {
		due  time.Time
		data []byte
	}
	packets := make(chan packet, 4096)
	p.running.Go(func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			packets <- packet{time.Now().Add(time.Duration(p.roundTrip.Load()) / 2), append([]byte(nil), buffer[:n]...)}
		}
	})
	p.running.Go(func() {
		defer to.Close()
		for next := range packets {
			time.Sleep(time.Until(next.due))
			_, _ = to.Write(next.data) // The reader of that connection sees its failure too.
		}
	})
}

// Close cuts every connection, and takes no more.
func (p *Proxy) Close() error {
	p.mu.Lock()
	conns := p.conns
	p.conns = nil
	p.mu.Unlock()
	if conns == nil {
		return nil
	}
	err := p.listener.Close()
	for conn := range conns {
		conn.Close()
	}
	p.running.Wait()
	return err
}
