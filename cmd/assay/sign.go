package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/term"

	"assay/artifacts"
	"assay/internal/fault"
)

func signCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "sign RUN --key FILE",
		Short:   "Sign a run that verifies, with an SSH key",
		Example: "  assay sign runs/first --key ~/.ssh/id_ed25519",
		Args:    cobra.ExactArgs(1),
	}
	key := command.Flags().String("key", "",
		"the `file` of a private key, or of a public one whose private key ssh-agent holds")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *key == "" {
			return fault.BadInputf("name the key to sign with, as in --key ~/.ssh/id_ed25519")
		}
		signer, err := signerOf(command, *key)
		if err != nil {
			return err
		}
		signature, err := artifacts.Sign(args[0], signer)
		if errors.Is(err, artifacts.ErrMismatch) {
			return failure{err}
		} else if err != nil {
			return err
		}
		fmt.Fprintf(command.ErrOrStderr(), "signed with the %s key %s\n", signature.KeyType, signature.Fingerprint)
		_, err = fmt.Fprintln(command.OutOrStdout(), filepath.Join(args[0], signature.File))
		return err
	}
	return command
}

// signerOf asks for a passphrase only if ssh-agent does not hold the key.
func signerOf(command *cobra.Command, path string) (ssh.Signer, error) {
	content, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(content)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if held := agentSigner(locked.PublicKey); held != nil {
			return held, nil
		}
		return unlock(command, path, content)
	} else if err == nil {
		return signer, nil
	}
	public, _, _, _, publicErr := ssh.ParseAuthorizedKey(content)
	if publicErr != nil {
		return nil, fault.BadInputf(
			"cannot use %s as a key (%w); for one on a security token, add it to ssh-agent and give its .pub file",
			path, err)
	}
	if held := agentSigner(public); held != nil {
		return held, nil
	}
	return nil, fault.BadInputf(
		"%s is a public key, and no ssh-agent holds its private key; give that, or add it with ssh-add", path)
}

// agentPatience leaves time to touch a security token, and to check the run before that.
const agentPatience = 10 * time.Minute

// agentSigner gives nil if no agent holds the key. Its connection lasts as long as the command.
func agentSigner(public ssh.PublicKey) ssh.Signer {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if public == nil || socket == "" {
		return nil
	}
	const answerWithin = 10 * time.Second
	connection, err := net.DialTimeout("unix", socket, answerWithin)
	if err != nil {
		return nil
	}
	_ = connection.SetDeadline(time.Now().Add(answerWithin))
	signers, _ := agent.NewClient(connection).Signers() // an agent that fails holds nothing
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			_ = connection.SetDeadline(time.Now().Add(agentPatience))
			return signer
		}
	}
	connection.Close()
	return nil
}

func unlock(command *cobra.Command, path string, content []byte) (ssh.Signer, error) {
	input := int(os.Stdin.Fd())
	state, err := term.GetState(input)
	if err != nil {
		return nil, fault.BadInputf(
			"%s needs a passphrase, and there is no terminal to ask at; add the key to ssh-agent with ssh-add", path)
	}
	fmt.Fprintf(command.ErrOrStderr(), "Passphrase for %s: ", path)
	defer fmt.Fprintln(command.ErrOrStderr())
	interrupted, typed := interruptible(command).Done(), make(chan error, 1)
	var passphrase []byte
	go func() {
		var err error
		passphrase, err = term.ReadPassword(input)
		typed <- err
	}()
	select {
	case <-interrupted:
		// The terminal would otherwise be left without its echo.
		return nil, errors.Join(errInterrupted, term.Restore(input, state))
	case err = <-typed:
	}
	var signer ssh.Signer
	if err == nil {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(content, passphrase)
	}
	if err != nil {
		return nil, fault.BadInputf("cannot unlock %s: %w", path, err)
	}
	return signer, nil
}
