#!/usr/bin/env bash
source "$(dirname "$0")/common.sh"
program=$1

"$program" train --data "$root/tests/fixtures/text/corpus.txt" --out model --vocabulary-size 300 --threads 2 >out.txt
holds "$(figure vocabulary_size out.txt) == 300 && $(figure bytes_per_token out.txt) > 1"

printf 'the cat\n\n¿El niño? 🙂\n' >text.txt
"$program" --model model <text.txt >ids.txt
[[ $(wc -l <ids.txt) == 3 && $(sed -n 2p ids.txt) == "[]" ]] || fail "a line out for each line in"
"$program" --model model --decode <ids.txt | cmp - text.txt
[[ $(echo '"a\nb"' | "$program" --model model --json | "$program" --model model --json --decode) == '"a\nb"' ]] || fail --json
[[ $(echo '[end]' | "$program" --model model) == "[3]" ]] || fail "a typed special token"
[[ $(echo '[end]' | "$program" --model model --plain) == *,* ]] || fail --plain
[[ $(echo 'the cat' | "$program" --model model --details) == *'[3,7]]'*'"Ġcat"]'* ]] || fail --details

"$program" train --data text.txt --out pieces --kind wordpiece >/dev/null
[[ $(echo 'The CAT' | "$program" --model pieces --details) == *'["[CLS]","the","cat","[SEP]"]'* ]] || fail "--kind wordpiece"
"$program" train --data text.txt --out cased --kind wordpiece --cased >/dev/null
[[ $(echo 'niño' | "$program" --model cased --details) == *'"niño","[SEP]"]'* ]] || fail --cased

refuses 2 "--kind" "$program" train --data text.txt --out model --kind unigram
refuses 1 "already there" "$program" train --data text.txt --out model
refuses 2 "--model" "$program"
refuses 2 "--data" "$program" train --out model
refuses 1 "tokenizer.json" "$program" --model . </dev/null
refuses 1 "line 1" "$program" --model model < <(printf '\xff\n')
refuses 1 "array of ids" "$program" --model model --decode <<<'["a"]'
refuses 1 "text to train on" "$program" train --data /dev/null --out empty
