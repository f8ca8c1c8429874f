# Your own domains, cross-validated: a file each (+pairing.files.NAME=PATH), or one
# pairing.corpus=[PATH,...] whose pairing.comment names the domain, through pairing.pattern.
name: domains
cross_validate: true
