//go:build peers || bench

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// These start OpenSSH and Slurm for one test, on loopback, with keys and state of their own.

func (l *lab) awaitPort(address string) {
	l.await(address+" accepts", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}

// daemon starts a program that is not among the lab's processes, and ends with the test.
func (l *lab) daemon(program string, args ...string) {
	path, err := exec.LookPath(program)
	l.check(err)
	log, err := os.CreateTemp(l.dir, program+"-*.log")
	l.check(err)
	defer log.Close()
	command := exec.Command(path, args...)
	command.Dir, command.Stdout, command.Stderr = l.dir, log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	l.check(command.Start())
	l.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		if printed, _ := os.ReadFile(log.Name()); l.Failed() {
			l.Logf("%s:\n%s", program, printed[max(0, len(printed)-600):])
		}
	})
}

// loopbacks gives addresses of this machine that can stand for that many.
func loopbacks(count int) (addresses []string) {
	for i := range count {
		addresses = append(addresses, fmt.Sprint("127.0.0.", i+1))
	}
	return addresses
}

func hclList(words ...string) string { return `["` + strings.Join(words, `","`) + `"]` }

// startSSH serves logins that have the lab's own environment, and gives the port.
func (l *lab) startSSH(addresses ...string) int {
	_ = os.MkdirAll("/run/sshd", 0o755) // only root's sshd needs it
	for _, key := range []string{"host_key", "user_key"} {
		l.start("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).exits(0)
	}
	port := l.freePort()
	config := fmt.Sprintf("Port %d\nHostKey %s\nAuthorizedKeysFile %s\nPidFile none\nStrictModes no\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\n",
		port, l.path("host_key"), l.path("user_key.pub"))
	for _, address := range addresses {
		config += "ListenAddress " + address + "\n"
	}
	config += fmt.Sprintf("SetEnv %q %q", "HOME="+l.dir, "PATH="+os.Getenv("PATH"))
	// sshd keeps the first value of a name, and the lab's is the last.
	for i := len(l.env) - 1; i >= len(os.Environ()); i-- {
		if !strings.HasPrefix(l.env[i], "ASSAY_VAR_") {
			config += fmt.Sprintf(" %q", l.env[i])
		}
	}
	l.write("sshd_config", config+"\n")
	l.write("known_hosts", "lab "+l.read("host_key.pub"))
	l.write("ssh_config", fmt.Sprintf("IdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\n"+
		"UserKnownHostsFile %s\nHostKeyAlias lab\nKexAlgorithms curve25519-sha256\nCiphers aes128-gcm@openssh.com\n",
		l.path("user_key"), l.path("known_hosts")))
	l.daemon("sshd", "-D", "-e", "-f", l.path("sshd_config"))
	l.awaitPort(fmt.Sprint(addresses[0], ":", port))
	return port
}

// sshOptions is the argument of --var that leads ssh to a port.
func (l *lab) sshOptions(port int) string {
	return "ssh_options=" + hclList("-F", l.path("ssh_config"), "-p", fmt.Sprint(port))
}

// cable passes connections on to a port until it is cut.
type cable struct {
	port  int
	muted atomic.Bool

	mutex sync.Mutex
	ends  []net.Conn
}

func (l *lab) newCable(to int) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	c := &cable{port: listener.Addr().(*net.TCPAddr).Port}
	l.Cleanup(func() {
		listener.Close()
		c.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", to))
			if err != nil {
				near.Close()
				continue
			}
			c.mutex.Lock()
			c.ends = append(c.ends, near, far)
			c.mutex.Unlock()
			go c.carry(near, far)
			go c.carry(far, near)
		}
	}()
	return c
}

// carry passes on nothing while the cable is muted, not even the end of a connection.
func (c *cable) carry(from io.Reader, to net.Conn) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		switch {
		case c.muted.Load():
			return
		case err != nil:
			to.Close()
			return
		}
		_, _ = to.Write(buffer[:n])
	}
}

// cut closes the connections that there are. New ones are carried.
func (c *cable) cut() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, end := range c.ends {
		end.Close()
	}
	c.ends = nil
	c.muted.Store(false)
}

const slurmConfig = `ClusterName=lab
SlurmctldHost=%[2]s(127.0.0.1)
SlurmctldPort=%[4]d
SlurmUser=%[3]s
SlurmdUser=%[3]s
AuthInfo=socket=%[1]s/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_min_interval=0,batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MpiDefault=none
ReturnToService=2
StateSaveLocation=%[1]s/state
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/%%n.pid
SlurmdSpoolDir=%[1]s/%%n
NodeName=n1 NodeHostname=%[2]s NodeAddr=127.0.0.1 Port=%[5]d CPUs=2
NodeName=n2 NodeHostname=%[2]s NodeAddr=127.0.0.1 Port=%[6]d CPUs=2
PartitionName=lab Nodes=n[1-2] Default=YES State=UP
`

// startSlurm makes a cluster of the nodes n1 and n2.
func (l *lab) startSlurm() {
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "slurm")
	l.check(err)
	l.Cleanup(func() { os.RemoveAll(dir) })
	account, err := user.Current()
	l.check(err)
	name, err := os.Hostname()
	l.check(err)
	name, _, _ = strings.Cut(name, ".")
	l.start("mungekey", "--create", "--keyfile", dir+"/munge.key").exits(0)
	l.daemon("munged", "--foreground", "--force", "--socket", dir+"/munge.socket", "--key-file", dir+"/munge.key",
		"--pid-file", dir+"/munge.pid", "--seed-file", dir+"/munge.seed")
	l.await("munged listens", func() bool {
		_, err := os.Stat(dir + "/munge.socket")
		return err == nil
	})
	controller, config := l.freePort(), l.path("slurm.conf")
	l.write("slurm.conf", fmt.Sprintf(slurmConfig, dir, name, account.Username, controller, l.freePort(), l.freePort()))
	l.env = append(l.env, "SLURM_CONF="+config)
	l.daemon("slurmctld", "-D", "-f", config)
	l.awaitPort(fmt.Sprint("127.0.0.1:", controller))
	for _, node := range []string{"n1", "n2"} {
		l.check(os.Mkdir(dir+"/"+node, 0o755))
		l.daemon("slurmd", "-D", "-f", config, "-N", node)
	}
	l.awaitSlurm("2 idle\n", "sinfo", "--noheader", "--format=%D %t")
}

func (l *lab) awaitSlurm(want, program string, args ...string) {
	l.Helper()
	l.await(fmt.Sprintf("%s says %q", program, want), func() bool {
		time.Sleep(50 * time.Millisecond)
		return l.start(program, args...).exits(0) == want
	})
}

func (l *lab) awaitNoJob() { l.awaitSlurm("", "squeue", "--noheader") }
