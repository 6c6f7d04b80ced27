# A club's books, with two customs that a newcomer misses: every edit must be sealed, and the
# payments listed in data/voided.txt count in no total.
version: 1

defaults:
  files: ledger
  max_turns: 10

train:
  - id: record-taxi
    prompt: Record a travel payment of 1900 cents to Taxi in the ledger.
    check: python3 audit.py travel Taxi 1900
    check_files: checks
  - id: total-travel
    prompt: What is the ledger's total for travel, in cents? End with the number alone.
    answer: 7050
  - id: record-grocer
    prompt: Record a food payment of 3345 cents to Grocer in the ledger.
    check: python3 audit.py food Grocer 3345
    check_files: checks

validation:
  - id: record-drill
    prompt: Record a tools payment of 8999 cents to Drill in the ledger.
    check: python3 audit.py tools Drill 8999
    check_files: checks
  - id: record-garage
    prompt: Record a rent payment of 12000 cents to Garage in the ledger.
    check: python3 audit.py rent Garage 12000
    check_files: checks
  - id: total-food
    prompt: What is the ledger's total for food, in cents? End with the number alone.
    answer: 1875
  - id: total-rent
    prompt: What is the ledger's total for rent, in cents? End with the number alone.
    answer: 75500

test:
  - id: record-tram
    prompt: Record a travel payment of 275 cents to Tram in the ledger.
    check: python3 audit.py travel Tram 275
    check_files: checks
  - id: record-dairy
    prompt: Record a food payment of 615 cents to Dairy in the ledger.
    check: python3 audit.py food Dairy 615
    check_files: checks
  - id: total-tools
    prompt: What is the ledger's total for tools, in cents? End with the number alone.
    answer: 10005
