package callward

// The memory through which values cross the boundary, laid out by the canonical ABI.
//
// It is apart from Go's heap. The host allocates at times when no import may be called, and an
// allocation on the heap may start the collector, which reads the clock.

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unsafe"
)

const (
	wordSize    = 4
	minimumRoom = 64 << 10
)

// room is the block that allocations are cut from. One that is outgrown is left behind.
var room struct{ start, size, used uint32 }

// The WASI adapter allocates its own state as the runtime starts, and keeps it for good.
func init() {
	room.start, room.size, room.used = 0, 0, 0
}

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// The host never asks to move an allocation, since its strings are UTF-8 too.
//
//go:wasmexport cabi_realloc
func allocate(_, _, _, size uint32) uint32 {
	const alignment = 16
	size = (size + alignment) &^ (alignment - 1)
	if size > room.size-room.used {
		room.size = max(size, 2*room.size, minimumRoom)
		room.start = uint32(uintptr(sbrk(uintptr(room.size))))
		room.used = 0
		if room.start == 0 {
			panic("out of memory")
		}
	}
	room.used += size
	return room.start + room.used - size
}

// releaseAll is called once all that the host has handed over is copied.
func releaseAll() { room.used = 0 }

func bytesAt(address, length uint32) []byte {
	if length == 0 {
		return []byte{}
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), length)
}

func stringAt(address, length uint32) string { return string(bytesAt(address, length)) }

func copyAt(address, length uint32) []byte { return bytes.Clone(bytesAt(address, length)) }

func wordAt(address, index uint32) uint32 {
	return binary.LittleEndian.Uint32(bytesAt(address+index*wordSize, wordSize))
}

// words is a value as the host reads it. Each field of the WIT's records takes whole words.
type words []uint32

// store returns the address of a copy, which lasts until the next call.
func (w words) store() uint32 {
	address := allocate(0, 0, 0, uint32(len(w))*wordSize)
	for index, word := range w {
		binary.LittleEndian.PutUint32(bytesAt(address+uint32(index)*wordSize, wordSize), word)
	}
	return address
}

func lowerBytes(content []byte) words {
	length := uint32(len(content))
	address := allocate(0, 0, 0, length)
	copy(bytesAt(address, length), content)
	return words{address, length}
}

// validText is needed since the host traps on text that is not UTF-8, such as half of a character.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func lowerString(text string) words { return lowerBytes([]byte(validText(text))) }

// lowerOptional takes the empty text for none.
func lowerOptional(text string) words {
	if text == "" {
		return words{0, 0, 0}
	}
	return append(words{1}, lowerString(text)...)
}

func lowerList[T any](items []T, lower func(T) words) words {
	var all words
	for _, item := range items {
		all = append(all, lower(item)...)
	}
	return words{all.store(), uint32(len(items))}
}
