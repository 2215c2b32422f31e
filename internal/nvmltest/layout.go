//go:build linux && cgo

package nvmltest

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// Call is one thing that can be asked of a card.
type Call int

// The calls, with the unit in which Set takes a value.
const (
	Handle      Call = iota
	SMClock          // MHz
	MemoryClock      // MHz
	Temperature      // °C
	Power            // mW
	PowerLimit       // mW
	Energy           // mJ
	Utilisation      // %
	Memory           // bytes used
	ClockEvents      // the mask
	ComputeProcesses
	GraphicsProcesses
	Lock
	Unlock
	RegisterEvents
	MIGMode   // 1 if the card is sliced
	callCount = iota
)

// Code is what an NVML function returns.
type Code int

// The codes that tests need.
const (
	Success         Code = 0
	NotSupported    Code = 3
	NoPermission    Code = 4
	DriverNotLoaded Code = 9
	Unknown         Code = 999
)

// The state file is an array of 64-bit words: the driver's, and then each card's.
const (
	wordInitCode = iota
	driverWords
)

const (
	wordBus    = iota
	wordHeat   // the temperature in thousandths of a degree
	wordWorked // since the last reading of the temperature
	wordCoolStep
	wordEnergy
	wordLockedMHz
	wordLocks
	wordSagMHz
	wordSagLeft // one more than the requests that have yet to begin under the sag
	wordLost
	wordHung
	wordXIDCount

	wordCodes     = iota // by Call
	wordForced    = wordCodes + callCount
	wordValues    = wordForced + callCount
	wordProcesses = wordValues + callCount
	wordXIDs      = wordProcesses + mostProcesses // a ring
	wordUUID      = wordXIDs + mostXIDs
	wordName      = wordUUID + textWords
	cardWords     = wordName + textWords

	mostProcesses = 32
	mostXIDs      = 64
	textWords     = 8

	// A process's word is its id and this flag.
	flagGraphics = 1 << 32
)

// layoutFlags tells the C side all that the two must agree on.
func layoutFlags() []string {
	flags := []string{fmt.Sprintf("-DVERSION=%q", Version), fmt.Sprintf("-DSTATE_VARIABLE=%q", stateVariable)}
	for name, value := range map[string]any{
		"INIT_CODE": wordInitCode, "DRIVER_WORDS": driverWords, "CARD_WORDS": cardWords,

		"BUS": wordBus, "HEAT": wordHeat, "WORKED": wordWorked, "COOL_STEP": wordCoolStep, "ENERGY_USED": wordEnergy,
		"LOCKED_MHZ": wordLockedMHz, "LOCKS": wordLocks, "SAG_MHZ": wordSagMHz, "SAG_LEFT": wordSagLeft,
		"LOST": wordLost, "HUNG": wordHung, "XID_COUNT": wordXIDCount, "CODES": wordCodes, "FORCED": wordForced,
		"VALUES": wordValues, "PROCESSES": wordProcesses, "XIDS": wordXIDs, "UUID": wordUUID, "NAME": wordName,
		"MOST_PROCESSES": mostProcesses, "MOST_XIDS": mostXIDs, "GRAPHICS": flagGraphics,

		"HANDLE": Handle, "SM_CLOCK": SMClock, "MEMORY_CLOCK": MemoryClock, "TEMPERATURE": Temperature, "POWER": Power,
		"POWER_LIMIT": PowerLimit, "ENERGY": Energy, "UTILISATION": Utilisation, "MEMORY": Memory,
		"CLOCK_EVENTS": ClockEvents, "COMPUTE_PROCESSES": ComputeProcesses, "GRAPHICS_PROCESSES": GraphicsProcesses,
		"LOCK": Lock, "UNLOCK": Unlock, "REGISTER_EVENTS": RegisterEvents, "MIG_MODE": MIGMode,

		"MAX_MHZ": MaxMHz, "HOT_MHZ": HotMHz, "AMBIENT_C": AmbientC, "THROTTLE_C": ThrottleC, "MEMORY_MIB": MemoryMiB,
	} {
		flags = append(flags, fmt.Sprintf("-D%s=%d", name, value))
	}
	return flags
}

type words []atomic.Int64

// mapWords never unmaps, since a mock server's goroutines may outlive their test.
func mapWords(path string) (words, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*atomic.Int64)(unsafe.Pointer(&memory[0])), len(memory)/8), nil
}

// text is the bytes of the string that begins at a word.
func (w words) text(first int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&w[first])), 8*textWords)
}
