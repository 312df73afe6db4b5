// Checks Hourbook's notes and proofs with the code that guards Go's checksum database.
//
//	go run check_proofs.go JOURNAL KEYS PROOFS
//
// PROOFS is a JSON list of what `hourbook audit prove` prints. Each checkpoint is also held to a tree built here.
package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type proof struct {
	Entry      int64
	Line       string
	OldSize    int64 `json:"old_size"`
	Hashes     []string
	Checkpoint string
}

type tree []tlog.Hash

func (t tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	var hashes []tlog.Hash
	for _, index := range indexes {
		if index >= int64(len(t)) {
			return nil, fmt.Errorf("the journal is shorter than the checkpoint")
		}
		hashes = append(hashes, t[index])
	}
	return hashes, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func check(p proof, keys note.Verifiers, journal tree) error {
	signed := must(note.Open([]byte(p.Checkpoint), keys))
	body := strings.Split(signed.Text, "\n")
	if len(body) != 4 || body[0] != signed.Sigs[0].Name {
		return fmt.Errorf("the note is no checkpoint of its signer's: %q", signed.Text)
	}
	size, root := must(strconv.ParseInt(body[1], 10, 64)), must(tlog.ParseHash(body[2]))
	if built := must(tlog.TreeHash(size, journal)); built != root {
		return fmt.Errorf("the root of %d entries should be %v, and is %v", size, root, built)
	}
	path := make([]tlog.Hash, len(p.Hashes))
	for place, hash := range p.Hashes {
		copy(path[place][:], must(hex.DecodeString(hash)))
	}
	if p.OldSize > 0 {
		return tlog.CheckTree(path, size, root, p.OldSize, must(tlog.TreeHash(p.OldSize, journal)))
	}
	return tlog.CheckRecord(path, size, root, p.Entry-1, tlog.RecordHash([]byte(p.Line)))
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: check_proofs JOURNAL KEYS PROOFS")
	}
	var journal tree
	lines := bytes.TrimSuffix(must(os.ReadFile(os.Args[1])), []byte("\n"))
	for place, line := range bytes.Split(lines, []byte("\n")) {
		journal = append(journal, must(tlog.StoredHashes(int64(place), line, journal))...)
	}
	var keys []note.Verifier
	for _, key := range strings.Fields(string(must(os.ReadFile(os.Args[2])))) {
		keys = append(keys, must(note.NewVerifier(key)))
	}
	var proofs []proof
	if err := json.Unmarshal(must(os.ReadFile(os.Args[3])), &proofs); err != nil {
		log.Fatal(err)
	}
	for place, p := range proofs {
		if err := check(p, note.VerifierList(keys...), journal); err != nil {
			log.Fatalf("proof %d: %v", place+1, err)
		}
	}
	fmt.Println(len(proofs), "proofs hold")
}
