package main

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A wire sits between a controller and the API server. It notes the controller's
// deletions, and can delay its cache or cut it off.
type wire struct {
	mutex   sync.Mutex
	deleted []string
	refused atomic.Int32 // creates

	// While lagging, each event of the Machine watch waits for a token.
	lagging atomic.Bool
	tokens  chan struct{}

	// While fragile, the wire is cut as soon as a write has reached the server.
	fragile, cut atomic.Bool

	// While ownerIsLocked, the control plane takes no write but to its status. Each attempt is counted.
	ownerIsLocked atomic.Bool
	lockedOut     atomic.Int32
}

func newWire() *wire { return &wire{tokens: make(chan struct{})} }

func (w *wire) deletions() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.deleted)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var errCut = errors.New("the wire is cut")

func (w *wire) around(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		isWrite, isMachines := request.Method != http.MethodGet, strings.Contains(request.URL.Path, "/machines")
		if isWrite && w.cut.Load() {
			return nil, errCut
		}
		if isWrite && w.ownerIsLocked.Load() && path.Base(path.Dir(request.URL.Path)) == "kubeadmcontrolplanes" {
			w.lockedOut.Add(1)
			return nil, errCut
		}
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if request.Method == http.MethodPost && response.StatusCode == http.StatusForbidden {
			w.refused.Add(1)
		}
		if isMachines && request.Method == http.MethodDelete {
			w.mutex.Lock()
			w.deleted = append(w.deleted, path.Base(request.URL.Path))
			w.mutex.Unlock()
		}
		if isMachines && isWrite && request.Method != http.MethodPatch && w.fragile.Load() {
			w.cut.Store(true)
			return nil, errors.Join(errCut, response.Body.Close())
		}
		if isMachines && request.URL.Query().Has("watch") {
			response.Body = w.delay(request, response.Body)
		}
		return response, nil
	})
}

// delay passes a watch on event by event. Each is one line.
func (w *wire) delay(request *http.Request, watch io.ReadCloser) io.ReadCloser {
	delayed, out := io.Pipe()
	go func() {
		for lines := bufio.NewReader(watch); ; {
			event, err := lines.ReadBytes('\n')
			if err == nil && w.lagging.Load() && !strings.HasPrefix(string(event), `{"type":"BOOKMARK"`) {
				select {
				case <-w.tokens:
				case <-request.Context().Done():
				}
			}
			if err == nil {
				_, err = out.Write(event)
			}
			if err != nil {
				out.CloseWithError(errors.Join(err, watch.Close()))
				return
			}
		}
	}()
	return delayed
}

// catchUp ends the lag.
func (w *wire) catchUp() {
	w.lagging.Store(false)
	close(w.tokens)
}
