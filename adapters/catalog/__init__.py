"""Facts about models, from models.dev.

`snapshot` is the copy in the package, and `download` fetches a newer one. `document` reads either,
and `models_dev` answers from the newest that knows the model. `listed` makes a record for each
vendor in the snapshot.
"""
