// Package minheap keeps the least element of a slice on top. Unlike
// container/heap it is typed, and only ever changes or removes the top.
package minheap

// A Heap is a binary min-heap.
type Heap[T any] struct {
	items []T
	less  func(a, b *T) bool
}

// New reorders items into a heap, in linear time.
func New[T any](items []T, less func(a, b *T) bool) Heap[T] {
	h := Heap[T]{items, less}
	for i := len(items)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
	return h
}

// Top returns the least element, or nil if there is none.
func (h *Heap[T]) Top() *T {
	if len(h.items) == 0 {
		return nil
	}
	return &h.items[0]
}

// Fix restores the order after the top element changed.
func (h *Heap[T]) Fix() { h.sink(0) }

// Pop removes the top element, which must exist.
func (h *Heap[T]) Pop() {
	last := len(h.items) - 1
	h.items[0] = h.items[last]
	h.items = h.items[:last]
	h.sink(0)
}

func (h *Heap[T]) sink(i int) {
	items := h.items
	for child := 2*i + 1; child < len(items); i, child = child, 2*child+1 {
		if right := child + 1; right < len(items) && h.less(&items[right], &items[child]) {
			child = right
		}
		if !h.less(&items[child], &items[i]) {
			return
		}
		items[i], items[child] = items[child], items[i]
	}
}
