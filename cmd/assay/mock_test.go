package main

import (
	"cmp"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"assay/internal/llmtest"
)

// mockMain is a server for pipelines to start: mock PORT [stubborn | deaf | strict].
// A stubborn one leaves a grandchild that ignores SIGTERM in a session of its own. A deaf one never listens.
// A strict one is an LLM server that takes only members of OpenAI's own API.
func mockMain() {
	log.SetFlags(0)
	log.Printf("mock started; cards=%s token=%s", os.Getenv("CUDA_VISIBLE_DEVICES"), os.Getenv("TOKEN"))
	switch os.Args[len(os.Args)-1] {
	case "stubborn":
		child := exec.Command("mock", "grandchild")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			log.Fatal(err)
		}
	case "strict":
		refuses := []string{"ignore_eos", "stream_options.continuous_usage_stats"}
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], llmtest.New(llmtest.Config{Refuses: refuses})))
	case "grandchild":
		signal.Ignore(syscall.SIGTERM)
		fallthrough
	case "deaf":
		time.Sleep(10 * time.Minute)
		return
	}
	var served atomic.Int64
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"count": %d}`, served.Add(1))
	})
	http.HandleFunc("/stats", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"served": %d}`, served.Load())
	})
	http.HandleFunc("/refuse", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	http.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	http.HandleFunc("/stall-without", func(_ http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(r.URL.RawQuery); err != nil {
			<-r.Context().Done()
		}
	})
	http.HandleFunc("/wait-for", func(_ http.ResponseWriter, r *http.Request) {
		for _, err := os.Stat(r.URL.RawQuery); err != nil; _, err = os.Stat(r.URL.RawQuery) {
			time.Sleep(5 * time.Millisecond)
		}
	})
	http.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { os.Exit(7) })
	http.HandleFunc("/log", func(_ http.ResponseWriter, r *http.Request) { log.Print(r.URL, r.Header) })
	log.Fatal(http.ListenAndServe(cmp.Or(os.Getenv("IP"), "127.0.0.1")+":"+os.Args[1], nil))
}
