// Every kernel already has what this header declares: see drykernel/tensix/.
#pragma once
